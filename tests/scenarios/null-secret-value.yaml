title: A null in a Secret is an empty value, however it was applied; a value that somebody put there is a change
files:
  manifest.yaml: |
    apiVersion: v1
    kind: Secret
    metadata: {name: empty}
    data: {user: YQ==, password: null}
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: text}
    stringData: {user: YQ==, password: null}
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: filled}
    data: {user: YQ==, password: null}
setup: |
  kubectl apply --server-side -f manifest.yaml
  kubectl patch secret filled -p '{"stringData":{"password":"made-up-value"}}'
  kubectl label secret empty debug=1
expect:
  - {object: Secret/filled, op: replace, path: data.password, cause: drift}
  - {object: Secret/empty, op: remove, path: metadata.labels.debug}
never_print: [made-up-value]
apply_args: [--allow-data-loss]

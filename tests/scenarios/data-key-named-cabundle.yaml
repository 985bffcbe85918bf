title: A key that happens to be called caBundle is data like any other
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: login}
    stringData: {user: made-up}
setup: |
  kubectl apply -f manifest.yaml
  kubectl patch cm settings -p '{"data":{"caBundle":"x"}}'
  kubectl patch secret login -p '{"stringData":{"caBundle":"x"}}'
expect:
  - {object: ConfigMap/settings, op: remove, path: data.caBundle, cause: drift, by: kubectl-patch}
  - {object: Secret/login, op: remove, path: data.caBundle, cause: drift, by: kubectl-patch}
apply_args:
  - --allow-data-loss

title: last-applied is older than the last deploy, so it cannot tell who is behind a missing key
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data: {mode: live, limit: "5"}
  old.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data: {mode: live}
setup: |
  kubectl apply -f old.yaml
  sleep 1
  kubectl apply --server-side --field-manager=kustomize-controller -f manifest.yaml
  kubectl patch cm settings -p '{"data":{"limit":null}}'
expect:
  - {object: ConfigMap/settings, op: add, path: data.limit, cause: unknown, by: null}

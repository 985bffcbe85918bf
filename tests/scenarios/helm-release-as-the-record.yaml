title: Helm's stored manifest tells a key deleted in the cluster from one that is new in the chart
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data: {mode: test, limit: "5", fresh: "1"}
  chart/Chart.yaml: |
    apiVersion: v2
    name: shop
    version: 1.0.0
  chart/templates/settings.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data: {mode: live, limit: "5"}
setup: |
  helm install shop ./chart
  kubectl patch cm settings -p '{"data":{"limit":null}}'
expect:
  - {object: ConfigMap/settings, op: add, path: data.limit, cause: drift}
  - {object: ConfigMap/settings, op: add, path: data.fresh, cause: manifest}
  - {object: ConfigMap/settings, op: replace, path: data.mode, cause: manifest, by: helm}
after_apply: |
  test "$(kubectl get cm settings -o jsonpath='{.metadata.labels.app\.kubernetes\.io/managed-by}')" = Helm
skip: {snapshot: "Helm's stored release holds Secret values, so a snapshot leaves it out"}

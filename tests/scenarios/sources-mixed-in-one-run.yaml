title: A file, two overlays, a pattern of releases and a release in another namespace are compared at once; a release that the pattern misses is not
files:
  plain.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: plain}
    data: {mode: live}
  base/kustomization.yaml: |
    resources: [settings.yaml]
  base/settings.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data: {mode: live}
  north/kustomization.yaml: |
    {namePrefix: north-, resources: [../base]}
  south/kustomization.yaml: |
    {namePrefix: south-, resources: [../base]}
  chart/Chart.yaml: |
    apiVersion: v2
    name: settings
    version: 1.0.0
  chart/templates/settings.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: "{{ .Release.Name }}"}
    data: {mode: live}
setup: |
  kubectl apply -f plain.yaml
  kubectl apply -k north
  kubectl apply -k south
  for name in shop-cart shop-search workshop-tools; do helm install $name ./chart; done
  helm install agent ./chart -n __NS__-ops --create-namespace
  kubectl patch configmap plain north-settings south-settings shop-cart shop-search workshop-tools -p '{"data":{"mode":"debug"}}'
  kubectl -n __NS__-ops patch configmap agent -p '{"data":{"mode":"debug"}}'
args: [-f, plain.yaml, -k, north, -k, south, --helm-release, "shop-*", --helm-release, __NS__-ops/agent]
expect:
  - {object: ConfigMap/plain, op: replace, path: data.mode, by: kubectl-patch}
  - {object: ConfigMap/north-settings, op: replace, path: data.mode, by: kubectl-patch}
  - {object: ConfigMap/south-settings, op: replace, path: data.mode, by: kubectl-patch}
  - {object: ConfigMap/shop-cart, op: replace, path: data.mode, by: kubectl-patch}
  - {object: ConfigMap/shop-search, op: replace, path: data.mode, by: kubectl-patch}
  - {object: ConfigMap/agent, op: replace, path: data.mode, by: kubectl-patch}
after_apply: |
  test "$(kubectl get configmap workshop-tools -o jsonpath='{.data.mode}')" = debug
  test "$(kubectl -n __NS__-ops get configmap agent -o jsonpath='{.data.mode}')" = live
  test -z "$(kubectl get configmap agent --ignore-not-found)"
teardown: kubectl delete namespace __NS__-ops --ignore-not-found --wait=false

title: managed-by and instance are stamps only in an object's own labels; in a selector they decide where traffic goes
files:
  manifest.yaml: |
    apiVersion: v1
    kind: Service
    metadata: {name: shop}
    spec:
      selector: {app: shop}
      ports: [{port: 80}]
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data: {mode: live}
  old.yaml: |
    apiVersion: v1
    kind: Service
    metadata: {name: shop, labels: {app.kubernetes.io/instance: shop}}
    spec:
      selector: {app: shop, app.kubernetes.io/instance: shop, app.kubernetes.io/managed-by: Helm}
      ports: [{port: 80}]
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings, labels: {app.kubernetes.io/managed-by: Helm}}
    data: {mode: live}
setup: |
  kubectl apply --server-side --field-manager=argocd-controller -f old.yaml
expect:
  - {object: Service/shop, op: remove, path: 'spec.selector["app.kubernetes.io/instance"]', cause: manifest}
  - {object: Service/shop, op: remove, path: 'spec.selector["app.kubernetes.io/managed-by"]', cause: manifest}
  - {object: ConfigMap/settings, op: remove, path: 'metadata.labels["app.kubernetes.io/managed-by"]', cause: manifest}
after_apply: |
  test "$(kubectl get svc shop -o jsonpath='{.metadata.labels.app\.kubernetes\.io/instance}')" = shop

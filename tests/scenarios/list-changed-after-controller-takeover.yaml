title: A controller added a toleration; the one that the manifest swaps is still ours to change
files:
  manifest.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: shop}
    spec:
      selector: {matchLabels: {app: shop}}
      template:
        metadata: {labels: {app: shop}}
        spec:
          tolerations: [{key: arm, operator: Exists}]
          containers:
            - name: app
              image: shop:1
  old.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: shop}
    spec:
      selector: {matchLabels: {app: shop}}
      template:
        metadata: {labels: {app: shop}}
        spec:
          tolerations: [{key: gpu, operator: Exists}]
          containers:
            - name: app
              image: shop:1
setup: |
  kubectl apply -f old.yaml
  kubectl patch deploy shop --field-manager=admissionsenforcer --type=json -p '[{"op":"add","path":"/spec/template/spec/tolerations/-","value":{"key":"spot","operator":"Exists"}}]'
expect:
  - {object: Deployment/shop, op: replace, path: 'spec.template.spec.tolerations[0].key', cause: manifest}
after_apply: |
  test "$(kubectl get deploy shop -o jsonpath='{.spec.template.spec.tolerations[*].key}')" = "arm spot"

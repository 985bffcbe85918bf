title: An operator put an item first and added a field to another, and then the manifest adds an item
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
          tolerations: [{key: gpu, operator: Exists}, {key: arm, operator: Exists}]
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
  kubectl patch deploy shop --field-manager=operator -p '{"spec":{"template":{"spec":{"tolerations":[{"key":"spot","operator":"Exists"},{"key":"gpu","operator":"Exists","effect":"NoSchedule"}]}}}}'
expect:
  - {object: Deployment/shop, op: add, path: 'spec.template.spec.tolerations[2]', cause: manifest}
after_apply: |
  test "$(kubectl get deploy shop -o jsonpath='{.spec.template.spec.tolerations[*].key}')" = "spot gpu arm"
  test "$(kubectl get deploy shop -o jsonpath='{.spec.template.spec.tolerations[1].effect}')" = NoSchedule

title: Two arguments left the manifest; an operator that owns the list had removed only one of them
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
          containers:
            - name: app
              image: shop:1
              args: [serve]
  old.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: shop}
    spec:
      selector: {matchLabels: {app: shop}}
      template:
        metadata: {labels: {app: shop}}
        spec:
          containers:
            - name: app
              image: shop:1
              args: [serve, --insecure, --verbose]
setup: |
  kubectl apply -f old.yaml
  kubectl patch deploy shop --field-manager=operator --type=json -p '[{"op":"add","path":"/spec/template/spec/containers/0/args","value":["serve","--insecure","--trace"]}]'
expect:
  - {object: Deployment/shop, op: remove, path: 'spec.template.spec.containers[name=app].args[1]', cause: manifest}
after_apply: |
  test "$(kubectl get deploy shop -o jsonpath='{.spec.template.spec.containers[0].args[*]}')" = "serve --trace"

title: An argument was deleted by hand, and the manifest has since put another before it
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
              args: [--new, serve, --safe]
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
              args: [serve, --safe]
setup: |
  kubectl apply -f old.yaml
  kubectl patch deploy shop --type=json -p '[{"op":"add","path":"/spec/template/spec/containers/0/args","value":["serve"]}]'
expect:
  - {object: Deployment/shop, op: add, path: 'spec.template.spec.containers[name=app].args[0]', cause: manifest, by: null}
  - {object: Deployment/shop, op: add, path: 'spec.template.spec.containers[name=app].args[2]', cause: drift, by: kubectl-patch}

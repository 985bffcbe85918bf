title: Terraform adds a variable to a container, and naming the container does not make it the deployer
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
  terraform.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: shop}
    spec:
      template:
        spec:
          containers: [{name: app, env: [{name: REGION, value: north}]}]
setup: |
  kubectl apply --server-side -f manifest.yaml
  kubectl apply --server-side --field-manager=Terraform -f terraform.yaml
expect: []
after_apply: |
  test "$(kubectl get deploy shop -o jsonpath='{.spec.template.spec.containers[0].env[0].value}')" = north

title: An argument that was written after Helm stored its record is not taken for admission's
files:
  chart/Chart.yaml: |
    {apiVersion: v2, name: shop, version: 1.0.0}
  chart/templates/shop.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: shop}
    spec:
      replicas: 0
      selector: {matchLabels: {app: shop}}
      template:
        metadata: {labels: {app: shop}}
        spec:
          containers:
            - {name: app, image: "app:1", args: [serve]}
setup: |
  helm install shop ./chart
  sleep 1
  sed -i 's/\[serve\]/[serve, --insecure]/' chart/templates/shop.yaml
  kubedrift apply --helm-release shop --chart ./chart --yes
args: [--helm-release, shop]
expect:
  - {object: Deployment/shop, op: remove, path: "spec.template.spec.containers[name=app].args[1]", cause: drift}

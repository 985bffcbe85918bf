title: A hotfix left last-applied on a Helm object; after its revert and an upgrade, that annotation is no record
files:
  chart/Chart.yaml: |
    {apiVersion: v2, name: shop, version: 1.0.0}
  manifest.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: api}
    spec:
      replicas: 0
      selector: {matchLabels: {app: api}}
      template:
        metadata: {labels: {app: api}}
        spec: {containers: [{name: app, image: "app:1", args: [serve]}]}
setup: |
  mkdir chart/templates
  cp manifest.yaml chart/templates/
  case $(helm version --short) in v3*) flags= ;; *) flags=--server-side=false ;; esac
  helm install shop chart $flags
  sed s/app:1/app:hotfix/ manifest.yaml | kubectl apply -f -
  kubedrift apply -f manifest.yaml --yes
  sed -i 's/serve/serve, --debug/' chart/templates/manifest.yaml
  helm upgrade shop chart
expect:
  - {object: Deployment/api, op: remove, path: "spec.template.spec.containers[name=app].args[1]", cause: manifest}

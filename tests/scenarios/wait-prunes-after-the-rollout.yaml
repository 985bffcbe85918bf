title: A Deployment moves to a new ConfigMap and never becomes ready, so its old pods need the old one
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings-1, labels: {set: a}}
    data: {a: b}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: api, labels: {set: a}}
    spec:
      replicas: 1
      selector: {matchLabels: {app: api}}
      template:
        metadata: {labels: {app: api}}
        spec:
          containers:
            - name: app
              image: registry.example/api:1
              envFrom: [{configMapRef: {name: settings-1}}]
setup: |
  kubectl apply -f manifest.yaml
  sed -i 's/settings-1/settings-2/' manifest.yaml
script: |
  set -- kubedrift apply -f manifest.yaml --yes --wait --prune -l set=a
  exits 2 "$@" --timeout 0; shows 'not pruned: ConfigMap.*settings-1'; shows 'kubedrift undo'
  exits 2 "$@" --timeout 0; shows 'Deployment.*api is not ready'
  kubectl get configmap settings-1 settings-2
  exits 2 kubedrift apply -f manifest.yaml --yes --wait --timeout 0 -o json; shows '"Deployment.*api is not ready'
  exits 0 kubedrift apply -f manifest.yaml --yes --wait --timeout 0 --object ConfigMap
  sed -i 's/a: b/a: c/' manifest.yaml
  exits 0 kubedrift apply -f manifest.yaml --yes --wait --timeout 0
  sed -i 's/replicas: 1/replicas: 0/' manifest.yaml
  exits 0 "$@" --timeout 60s
  exits 1 kubectl get configmap settings-1

title: Undo of a created Secret that the application has rotated since
files:
  manifest.yaml: |
    apiVersion: v1
    kind: Secret
    metadata: {name: a, labels: {set: a}}
    stringData: {k: first}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: one, labels: {set: a}}
    data: {a: b}
setup: |
  true
script: |
  exits 0 kubedrift apply -f manifest.yaml --yes
  kubectl patch secret a --field-manager=app -p '{"stringData":{"k":"rotated"}}'
  exits 0 kubedrift undo --yes --allow-data-loss; shows 'Secret.*is left'
  exits 1 kubectl get configmap one
  is secret/a '{.data.k}' cm90YXRlZA==

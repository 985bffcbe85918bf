title: An object is being deleted, and also edited
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: one, labels: {set: a}}
    data: {a: b, c: d}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: two, labels: {set: a}}
    data: {a: b}
setup: |
  kubectl apply -f manifest.yaml
  kubectl patch configmap one -p '{"metadata":{"finalizers":["example.com/hold"]},"data":{"a":"x","c":"y"}}'
  kubectl delete configmap one --wait=false
script: |
  kubedrift diff -f manifest.yaml -o json >plan.json || true
  exits 0 kubedrift apply -f manifest.yaml --yes --path data.a --plan plan.json; shows 'left as it is.*deletionTimestamp'
  exits 0 kubedrift apply -f manifest.yaml --yes; exits 0 kubedrift apply -f manifest.yaml --yes; shows 'does not match'
  exits 2 kubedrift apply -f manifest.yaml --yes --wait --timeout 0; shows 'being deleted'
teardown: |
  kubectl patch configmap one --type=merge -p '{"metadata":{"finalizers":null}}'

title: After the review, a value of a ConfigMap becomes text with a Secret in it, which the plan masks
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: one, labels: {set: a}}
    data: {a: b}
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: login, labels: {set: a}}
    stringData: {password: one}
setup: |
  kubectl apply -f manifest.yaml
  sed -i 's/a: b/a: c/; s/password: one/password: two/' manifest.yaml
script: |
  kubedrift diff -f manifest.yaml -o json >plan.json || true; cp manifest.yaml good
  set -- kubedrift apply -f manifest.yaml --yes --plan plan.json
  sed -i 's/a: c/a: "kind: Secret\\ndata: {x: eQ==}"/' manifest.yaml; exits 2 "$@"; cp good manifest.yaml
  exits 0 "$@"

title: Somebody edited a value that Flux fills in, and another beside it, and --path selects one of them
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: one, labels: {set: a}}
    data: {url: "db://${HOST}/shop", mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: two, labels: {set: a}}
    data: {url: "db://${HOST}/shop", size: "1"}
setup: |
  sed 's/${HOST}/db.internal/' manifest.yaml | kubectl apply --server-side --field-manager=kustomize-controller -f -
  kubectl patch configmap one -p '{"data":{"url":"other","mode":"debug"}}'
  kubectl patch configmap two -p '{"data":{"url":"other"}}'
script: |
  exits 1 kubedrift diff -f manifest.yaml --object ConfigMap/one --path data.url; shows 'url'; hides debug
  exits 0 kubedrift diff -f manifest.yaml --object ConfigMap/two --path data.size
  exits 0 kubedrift apply -f manifest.yaml --yes --path data.url --force-conflicts; shows 'left as it is: ConfigMap.*one data.url: held by Flux'
  is configmap/one '{.data.url} {.data.mode}' 'other debug'
  exits 0 kubedrift apply -f manifest.yaml --yes --path data.mode; hides 'data.url'
  is configmap/one '{.data.url} {.data.mode}' 'other live'
  exits 0 kubedrift adopt -f manifest.yaml --yes; shows 'not adopted: ConfigMap.*two data.url'

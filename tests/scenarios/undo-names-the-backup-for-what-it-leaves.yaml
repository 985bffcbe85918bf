title: Undo leaves a value that was written again, and its advice must not lead to an earlier apply
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: one, labels: {set: a}}
    data: {a: first}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: two, labels: {set: a}}
    data: {a: first}
setup: |
  kubectl apply -f manifest.yaml
script: |
  sed -i s/first/second/ manifest.yaml; kubedrift apply -f manifest.yaml --yes
  sed -i s/second/third/ manifest.yaml; kubedrift apply -f manifest.yaml --yes
  kubectl patch configmap one -p '{"data":{"a":"later"}}'
  exits 0 kubedrift undo --yes
  $(grep -o 'kubedrift undo [^ ]* --force-conflicts' out) --yes
  is configmap/one '{.data.a}' second; is configmap/two '{.data.a}' second

title: Somebody deleted one object of a Helm release, and edited another
files:
  chart/Chart.yaml: |
    apiVersion: v2
    name: shop
    version: 1.0.0
  chart/templates/all.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: one, labels: {set: a}}
    data: {a: b}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: two, labels: {set: a}}
    data: {a: b}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: hook, labels: {set: a}, annotations: {helm.sh/hook: post-delete}}
    data: {a: b}
setup: |
  helm install shop chart
  kubectl delete configmap one
  kubectl patch configmap two -p '{"data":{"a":"c"}}'
script: |
  exits 0 kubedrift apply --helm-release shop --only drift --yes
  is configmap/one '{.data.a}' b; is configmap/two '{.data.a}' b
  exits 1 kubectl get configmap hook
  exits 0 kubedrift diff --helm-release shop
  sed -i 's/a: b/a: d/' chart/templates/all.yaml
  helm upgrade shop chart
  is configmap/one '{.data.a}' d

title: The cluster deletes a token's Secret with its ServiceAccount, although no ownerReference says so
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: one, labels: {set: a}}
    data: {a: b}
  old.yaml: |
    apiVersion: v1
    kind: ServiceAccount
    metadata: {name: ci, labels: {set: a}}
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: ci-token, annotations: {kubernetes.io/service-account.name: ci}}
    type: kubernetes.io/service-account-token
setup: |
  kubectl apply -f manifest.yaml -f old.yaml
  uid=$(kubectl get serviceaccount ci -o 'jsonpath={.metadata.uid}')
  kubectl annotate --overwrite secret ci-token "kubernetes.io/service-account.uid=$uid"
script: |
  exits 2 kubedrift apply -f manifest.yaml --yes --prune -l set=a; shows 'ci-token.*allow-data-loss'
  exits 0 kubedrift apply -f manifest.yaml --yes --prune -l set=a --allow-data-loss
  kubectl delete secret ci-token --ignore-not-found
  exits 0 kubedrift undo --yes; shows 'new token'
  kubectl get serviceaccount/ci secret/ci-token

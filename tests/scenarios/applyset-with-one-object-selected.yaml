title: One new object of an ApplySet is applied alone, and later leaves the manifests
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: one, labels: {set: a}}
    data: {a: b}
    ---
    apiVersion: v1
    kind: ServiceAccount
    metadata: {name: runner, labels: {set: a}}
  role.yaml: |
    apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: reader, labels: {set: a}}
    rules: []
setup: |
  kubedrift apply -f manifest.yaml --applyset shop -n __NS__ --prune --yes
script: |
  set -- --applyset shop -n __NS__ --prune
  exits 0 kubedrift apply -f manifest.yaml --yes -f role.yaml "$@" --object Role
  is secret/shop '{.metadata.annotations.applyset\.kubernetes\.io/contains-group-kinds}' ConfigMap,Role.rbac.authorization.k8s.io,ServiceAccount
  exits 1 kubedrift diff -f manifest.yaml "$@"; shows 'Role.*reader'

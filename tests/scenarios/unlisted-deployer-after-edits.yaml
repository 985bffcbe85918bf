title: Unlisted tools remain the deployer after a hand edit, after our own write, and with a finalizer in the manifest
files:
  applied.yaml: |
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: edited}, data: {mode: live, size: small}}
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: guarded, finalizers: [example.com/guard]}, data: {mode: live, old: "1"}}
  created.yaml: |
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: created}, data: {mode: live, size: small}}
setup: |
  kubectl apply --server-side --field-manager=shipit -f applied.yaml
  kubectl create --field-manager=shipit -f created.yaml
  kubectl patch configmap edited created -p '{"data":{"mode":"debug"}}'
  sed -i 's/, old: "1"//' applied.yaml
args: [-f, applied.yaml, -f, created.yaml]
expect:
  - {object: ConfigMap/edited, path: data.mode, by: kubectl-patch}
  - {object: ConfigMap/created, path: data.mode, by: kubectl-patch}
  - {object: ConfigMap/guarded, op: remove, path: data.old, cause: manifest}
after_apply: |
  sed s/live/next/ applied.yaml | kubectl apply --server-side --field-manager=shipit -f -
  sed -i s/small/large/ created.yaml
  exits 0 kubedrift apply -f created.yaml --yes
  is configmap/created '{.data.size}' large
teardown: kubectl patch configmap guarded --type=merge -p '{"metadata":{"finalizers":null}}'

title: Terraform overwrote one value of kubectl's object, a hotfix took all of Argo CD's, and somebody turned off Flux's drift detection
files:
  roles.yaml: |
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: roles}, data: {users: none, roles: none, mode: live}}
  argo.yaml: |
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: argo}, data: {mode: live}}
setup: |
  kubectl apply --server-side -f roles.yaml
  sed 's/{users.*/{roles: nodes}}/' roles.yaml | kubectl apply --server-side --force-conflicts --field-manager=Terraform -f -
  kubectl annotate configmap roles helm.toolkit.fluxcd.io/driftDetection=disabled
  kubectl label --local -f argo.yaml -o yaml app.kubernetes.io/instance=shop | kubectl apply --server-side --field-manager=argocd-controller -f -
  sed s/live/hotfix/ argo.yaml | kubectl apply -f -
args: [-f, roles.yaml, -f, argo.yaml]
expect:
  - &held {object: ConfigMap/roles, path: data.roles, heldBy: Terraform}
  - {object: ConfigMap/roles, op: remove, path: metadata.annotations, by: kubectl-annotate}
  - {object: ConfigMap/argo, path: data.mode, cause: drift}
expect_after_apply: [*held]

title: kubectl applies, of both kinds, on Argo CD's and Flux's objects are hand edits; a value that Flux still owns is the manifest's
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: argo}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: flux}
    data: {mode: live, size: small}
setup: |
  csplit -s manifest.yaml /^---/
  kubectl annotate --local -f xx00 -o yaml argocd.argoproj.io/tracking-id=shop:/ConfigMap:__NS__/argo >argo.yaml
  kubectl apply --field-manager=argocd-controller -f argo.yaml
  kubectl apply --server-side --field-manager=kustomize-controller -f xx01
  sed s/live/hotfix/ argo.yaml | kubectl apply -f -
  sed s/live/hotfix/ xx01 | kubectl apply --server-side --force-conflicts -f -
  sed -i s/small/large/ manifest.yaml
expect:
  - {object: ConfigMap/argo, op: replace, path: data.mode, cause: drift, by: kubectl-client-side-apply}
  - {object: ConfigMap/flux, op: replace, path: data.mode, cause: drift, by: kubectl}
  - {object: ConfigMap/flux, op: replace, path: data.size, cause: manifest, by: kustomize-controller}
after_apply: sed s/live/next/ xx01 | kubectl apply --server-side --field-manager=kustomize-controller -f -

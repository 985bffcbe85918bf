title: Labels under the names that Helm and Argo CD overwrite, where neither did
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: annotated, labels: {app.kubernetes.io/instance: new}}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: relabelled, labels: {app.kubernetes.io/instance: shop}}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: not-helm, labels: {app.kubernetes.io/managed-by: us}}
    data: {mode: live}
setup: |
  sed s/new/old/ manifest.yaml | kubectl apply --server-side --field-manager=argocd-controller -f -
  kubectl annotate configmap annotated --field-manager=argocd-controller argocd.argoproj.io/tracking-id=shop:/ConfigMap:__NS__/annotated
  kubectl label configmap relabelled --field-manager=argocd-server --overwrite app.kubernetes.io/instance=other
  kubectl label configmap not-helm --overwrite app.kubernetes.io/managed-by=Helm
expect:
  - {object: ConfigMap/annotated, op: replace, path: metadata.labels, cause: manifest}
  - {object: ConfigMap/relabelled, op: replace, path: metadata.labels, cause: drift}
  - {object: ConfigMap/not-helm, op: replace, path: metadata.labels, cause: drift}

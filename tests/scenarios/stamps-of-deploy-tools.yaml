title: Each deploy tool stamps what it applies, and a person asked Flux to reconcile
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: argocd-controller}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: kustomize-controller}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: kubectl}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: kluctl}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: werf}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: pulumi-kubernetes}
    data: {mode: live}
  argocd-controller.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: argocd-controller, labels: {app.kubernetes.io/instance: shop}, annotations: {argocd.argoproj.io/tracking-id: shop}}
    data: {mode: live}
  kustomize-controller.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: kustomize-controller, labels: {kustomize.toolkit.fluxcd.io/name: shop}}
    data: {mode: live}
  kubectl.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: kubectl, labels: {applyset.kubernetes.io/part-of: shop, skaffold.dev/run-id: one}}
    data: {mode: live}
  kluctl.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: kluctl, labels: {kluctl.io/discriminator: shop, kluctl.io/tag-0: shop}}
    data: {mode: live}
  werf.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: werf, annotations: {werf.io/version: v2, project.werf.io/name: shop}}
    data: {mode: live}
  pulumi-kubernetes.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: pulumi-kubernetes, labels: {app.kubernetes.io/managed-by: pulumi}}
    data: {mode: live}
setup: |
  for tool in argocd-controller kustomize-controller kubectl kluctl werf pulumi-kubernetes; do kubectl apply --server-side --field-manager=$tool -f $tool.yaml; done
  kubectl annotate cm kustomize-controller reconcile.fluxcd.io/requestedAt=1
expect: []
after_apply: |
  test "$(kubectl get cm kluctl -o jsonpath='{.metadata.labels.kluctl\.io/discriminator}')" = shop

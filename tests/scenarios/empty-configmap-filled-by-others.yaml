title: An empty ConfigMap is for a program to fill, but not for a person, and its deployer's old keys have left the manifest
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: untracked}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: state, labels: {app: shop}}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: edited, labels: {app: shop}}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: emptied}
  old.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: emptied}
    data: {mode: live}
setup: |
  kubectl apply --server-side --field-manager=kustomize-controller -f manifest.yaml
  kubectl apply --server-side --field-manager=kustomize-controller -f old.yaml
  kubectl patch configmap state --field-manager=OpenAPI-Generator -p '{"data":{"cursor":"1"}}'
  kubectl patch configmap edited --field-manager='Headlamp 0.39.0 (linux' -p '{"data":{"debug":"1"}}'
  kubectl patch configmap untracked --field-manager=OpenAPI-Generator -p '{"data":{"cursor":"1"}}'
expect:
  # Applying an empty object records no manager, so the server records none for the patch either.
  - &held {object: ConfigMap/untracked, op: remove, path: data.cursor, heldBy: an unrecorded writer}
  - {object: ConfigMap/edited, op: remove, path: data.debug, cause: drift, heldBy: null}
  - {object: ConfigMap/emptied, op: remove, path: data.mode, cause: manifest}
expect_after_apply: [*held]
after_apply: is configmap/state '{.data.cursor}' 1

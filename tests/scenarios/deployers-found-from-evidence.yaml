title: Unlisted tools are deployers by their mark, by last-applied, by creating, or by taking over from kubectl; one that only patched is not
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: marked}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: recorded}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: created}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: migrated}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: patched}
    data: {mode: live}
  marked.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: marked, annotations: {meta.helm.sh/release-name: shop}}
    data: {mode: live, debug: "1"}
  recorded.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: recorded}
    data: {mode: live, debug: "1"}
  created.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: created}
    data: {mode: live, debug: "1"}
  migrated.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: migrated}
    data: {mode: live, debug: "1"}
  first.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: migrated}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: patched}
    data: {mode: live}
setup: |
  kubectl apply --server-side -f first.yaml
  kubectl create --field-manager=acme-operator -f marked.yaml
  kubectl apply --field-manager=pipeline -f recorded.yaml
  kubectl create --field-manager=OpenAPI-Generator -f created.yaml
  kubectl apply --server-side --field-manager=shipit -f migrated.yaml
  kubectl patch configmap patched --field-manager=script -p '{"data":{"mode":"debug"}}'
expect:
  - {object: ConfigMap/marked, op: remove, path: data.debug, cause: manifest, heldBy: null}
  - {object: ConfigMap/recorded, op: remove, path: data.debug, cause: manifest, heldBy: null}
  - {object: ConfigMap/created, op: remove, path: data.debug, cause: manifest, heldBy: null}
  - {object: ConfigMap/migrated, op: remove, path: data.debug, cause: manifest, heldBy: null}
  - &held {object: ConfigMap/patched, op: replace, path: data.mode, cause: unknown, heldBy: script}
expect_after_apply: [*held]

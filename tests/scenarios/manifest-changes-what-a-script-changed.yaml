title: The record shows that the manifest's value is new, so it replaces a script's; a controller's stays
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: scripted}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: controlled}
    data: {mode: live}
setup: |
  kubectl apply -f manifest.yaml
  kubectl patch configmap scripted --field-manager=script -p '{"data":{"mode":"debug"}}'
  kubectl patch configmap controlled --field-manager=flagger -p '{"data":{"mode":"debug"}}'
  sed -i s/live/next/ manifest.yaml
expect:
  - {object: ConfigMap/scripted, op: replace, path: data.mode, heldBy: null}
  - &held {object: ConfigMap/controlled, op: replace, path: data.mode, heldBy: flagger}
expect_after_apply: [*held]

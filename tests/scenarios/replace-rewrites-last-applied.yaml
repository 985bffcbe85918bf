title: kubectl get | sed | kubectl replace writes the edit into last-applied too, which is then no record of a deploy
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data: {mode: live}
setup: |
  kubectl apply -f manifest.yaml
  kubectl get cm settings -o yaml | sed 's/mode: live/mode: debug/' | kubectl replace -f -
expect:
  - {object: ConfigMap/settings, op: replace, path: data.mode, cause: unknown, by: kubectl-replace}

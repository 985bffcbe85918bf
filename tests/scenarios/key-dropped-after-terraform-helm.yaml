title: Terraform's Helm provider writes under its binary's name, and a key has left the chart
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data: {mode: live}
  old.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data: {mode: live, debug: "on"}
setup: |
  kubectl create --field-manager=terraform-provider-helm_v2.17.0_x5 -f old.yaml
expect:
  - {object: ConfigMap/settings, op: remove, path: data.debug, cause: manifest}

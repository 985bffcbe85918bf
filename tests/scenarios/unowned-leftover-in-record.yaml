title: A field of the last deploy has lost its owner, and has left the manifest; admission did not put it there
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
  kubectl apply -f old.yaml
  kubectl patch cm settings --type=merge -p '{"metadata":{"managedFields":[{"manager":"kubectl-client-side-apply","operation":"Update","apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:mode":{}}}}]}}'
expect:
  - {object: ConfigMap/settings, op: remove, path: data.debug, cause: manifest}

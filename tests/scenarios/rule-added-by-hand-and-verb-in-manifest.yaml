title: A person added a rule and so owns all rules; the verb that the manifest adds is not their doing
files:
  manifest.yaml: |
    apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: reader}
    rules:
      - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  old.yaml: |
    apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: reader}
    rules:
      - {apiGroups: [""], resources: [pods], verbs: [get]}
setup: |
  kubectl apply -f old.yaml
  kubectl patch role reader --type=json -p '[{"op":"add","path":"/rules/-","value":{"apiGroups":[""],"resources":["secrets"],"verbs":["get"]}}]'
expect:
  - {object: Role/reader, op: remove, path: 'rules[1]', cause: drift, by: kubectl-patch}
  - {object: Role/reader, op: add, path: 'rules[0].verbs[1]', cause: manifest, by: null}

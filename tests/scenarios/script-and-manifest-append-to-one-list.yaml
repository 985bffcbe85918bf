title: A script and the manifest have each appended an item to the same lists
files:
  manifest.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: api}
    spec:
      replicas: 0
      selector: {matchLabels: {app: api}}
      template:
        metadata: {labels: {app: api}}
        spec: {containers: [{name: app, image: "app:1", args: [serve]}]}
    ---
    {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
setup: |
  kubectl apply -f manifest.yaml
  append() { kubectl patch "$1" --field-manager=fabric8 --type=json -p "[{op: add, path: $2/-, value: $3}]"; }
  append deployment/api /spec/template/spec/containers/0/args --debug
  append role/reader /rules '{apiGroups: [""], resources: [secrets], verbs: [get]}'
  sed -i 's/serve/&, --port=80/; s/verbs: .get.}/&, {apiGroups: [apps], resources: [deployments], verbs: [list]}/' manifest.yaml
expect:
  - {object: Deployment/api, op: add, path: "spec.template.spec.containers[name=app].args", cause: manifest}
  - {object: Role/reader, op: add, path: rules, cause: manifest}
  - &args {object: Deployment/api, op: remove, path: "spec.template.spec.containers[name=app].args", heldBy: fabric8}
  - &rule {object: Role/reader, op: remove, path: rules, heldBy: fabric8}
expect_after_apply: [*args, *rule]
after_apply: |
  is deployment/api '{..args[*]}' "serve --debug --port=80"
  sed -i 's/port=80/&, --quiet/' manifest.yaml
  exits 0 kubedrift apply -f manifest.yaml --yes --force-conflicts
  is deployment/api '{..args[*]}' "serve --port=80 --quiet"

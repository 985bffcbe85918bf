title: An operator added a sidecar, and somebody then made it privileged and changed its image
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
        spec: {containers: [{name: app, image: "app:1"}]}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: untouched}
    spec:
      replicas: 0
      selector: {matchLabels: {app: untouched}}
      template:
        metadata: {labels: {app: untouched}}
        spec: {containers: [{name: app, image: "app:1"}]}
setup: |
  kubectl apply -f manifest.yaml
  kubectl patch -f manifest.yaml --field-manager=mesh-operator \
    -p '{"spec":{"template":{"spec":{"containers":[{"name":"proxy","image":"proxy:1","env":[{"name":"MESH","value":"on"}]}]}}}}'
  kubectl patch deployment api -p '{"spec":{"template":{"spec":{"containers":[
    {"name":"proxy","image":"proxy:2","securityContext":{"privileged":true},"env":[{"name":"DEBUG","value":"1"}]}]}}}}'
expect:
  - {object: Deployment/api, op: remove, path: "spec.template.spec.containers[name=proxy].securityContext", by: kubectl-patch}
  - {object: Deployment/api, op: remove, path: "spec.template.spec.containers[name=proxy].env[name=DEBUG]", by: kubectl-patch}
  - &image {object: Deployment/api, path: "spec.template.spec.containers[name=proxy].image", heldBy: kubectl-patch}
expect_after_apply: [*image]
after_apply: |
  exits 0 kubedrift apply -f manifest.yaml --yes --force-conflicts
  is deployment/api '{..containers[?(@.name=="proxy")].image} {..env[*].name}{..privileged}' "proxy:2 MESH"

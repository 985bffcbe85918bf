title: An item that an operator has edited leaves the manifest, beside a script's additions, a hand-added selector key and a null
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
        spec: {containers: [{name: app, image: "app:1"}], tolerations: [{key: spot, operator: Exists, effect: NoExecute, tolerationSeconds: 5}, {key: gpu, operator: Exists}]}
    ---
    {apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {selector: {app: shop, track: blue}, ports: [{port: 80}]}}
    ---
    {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
    ---
    {apiVersion: v1, kind: Secret, metadata: {name: blank}, data: {a: null}, stringData: {b: null, c: d}}
setup: |
  kubectl apply -f manifest.yaml
  kubectl patch deployment api --field-manager=node-operator --type=json -p '[{"op":"replace","path":"/spec/template/spec/tolerations/0/tolerationSeconds","value":60}]'
  kubectl patch service shop -p '{"spec":{"selector":{"debug":"on"}}}'
  sed -i s/blue/green/ manifest.yaml
  kubectl apply -f <(echo ---; grep 'kind: Service' manifest.yaml)
  kubectl patch role reader --field-manager=okhttp --type=json -p '[{"op":"add","path":"/rules/0/verbs/-","value":"delete"}]'
  sed -i 's/{key: spot[^}]*}, //; s/app:1/app:2/; s/verbs: .get.}/&, {apiGroups: [apps], resources: [deployments], verbs: [list]}/' manifest.yaml
expect:
  - {object: Deployment/api, op: remove, path: "spec.template.spec.tolerations[0]"}
  - {object: Deployment/api, path: "spec.template.spec.containers[name=app].image"}
  - {object: Service/shop, op: remove, path: spec.selector.debug}
  - {object: Role/reader, op: add, path: "rules[1]", cause: manifest}
  - &held {object: Role/reader, op: remove, path: "rules[0].verbs[1]", heldBy: okhttp}
expect_after_apply: [*held]
after_apply: is deployment/api '{..tolerations[*].key}' gpu

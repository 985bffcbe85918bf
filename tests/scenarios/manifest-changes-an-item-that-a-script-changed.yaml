title: A script changed two arguments, and the manifest has a new value for one of them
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
        spec: {containers: [{name: app, image: "app:1", args: [--level=info, --port=80, --mode=a]}]}
setup: |
  kubectl apply -f manifest.yaml
  kubectl patch deployment api --field-manager=OpenAPI-Generator \
    -p '{"spec":{"template":{"spec":{"containers":[{"name":"app","args":["--level=debug","--port=80","--mode=b"]}]}}}}'
  sed -i s/level=info/level=warn/ manifest.yaml
expect:
  - {object: Deployment/api, path: "spec.template.spec.containers[name=app].args[0]"}
  - &held {object: Deployment/api, path: "spec.template.spec.containers[name=app].args[2]", heldBy: OpenAPI-Generator}
expect_after_apply: [*held]
after_apply: is deployment/api '{..args[*]}' "--level=warn --port=80 --mode=b"

title: A script swapped a port and added an argument; the manifest's new image and argument are written around both
files:
  manifest.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: shop}
    spec:
      replicas: 0
      selector: {matchLabels: {app: shop}}
      template:
        metadata: {labels: {app: shop}}
        spec:
          containers:
            - {name: app, image: "app:1", args: [serve], ports: [{name: http, containerPort: 80}]}
setup: |
  kubectl apply -f manifest.yaml
  kubectl patch deployment shop --field-manager=script --type=json -p '[
    {"op":"add","path":"/spec/template/spec/containers/0/args/-","value":"--insecure"},
    {"op":"replace","path":"/spec/template/spec/containers/0/ports/0/containerPort","value":81}]'
  sed -i 's/app:1/app:2/; s/\[serve\]/[--quiet, serve]/' manifest.yaml
expect:
  - {object: Deployment/shop, op: replace, path: "spec.template.spec.containers[name=app].image", cause: manifest, heldBy: null}
  - {object: Deployment/shop, op: add, path: "spec.template.spec.containers[name=app].args[0]", cause: manifest, heldBy: null}
  - &argument {object: Deployment/shop, op: remove, path: "spec.template.spec.containers[name=app].args", heldBy: script}
  - &port {object: Deployment/shop, path: "spec.template.spec.containers[name=app].ports", heldBy: script}
expect_after_apply: [*argument, *port]
after_apply: is deployment/shop '{..image} {..args[*]} {..containerPort}' "app:2 --quiet serve --insecure 81"

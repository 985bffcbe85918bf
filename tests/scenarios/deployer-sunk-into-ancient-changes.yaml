title: The deployer, a hand edit and the annotations of programs have all sunk into ancient-changes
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
        spec: {containers: [{name: app, image: "app:1", args: [a]}]}
    ---
    {apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {selector: {app: shop}, ports: [{port: 80}]}}
setup: |
  kubectl apply -f manifest.yaml
  kubectl set env deploy/api Z=1; sleep 1
  for n in $(seq 9); do kubectl annotate -f manifest.yaml --field-manager=watcher-$n example.com/watcher-$n=seen; done
  sed -i 's/app:1/app:2/;s/args: .a/&, b/' manifest.yaml
expect:
  - &h {object: Deployment/api, path: "spec.template.spec.containers[name=app].env", heldBy: ancient-changes}
  - {object: Deployment/api, path: "spec.template.spec.containers[name=app].image", cause: manifest}
  - {object: Deployment/api, path: "spec.template.spec.containers[name=app].args", cause: manifest}
expect_after_apply: [*h]

title: Somebody swapped a probe whose path Flux fills in for a command
files:
  manifest.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: api, labels: {set: a}}
    spec:
      replicas: 0
      selector: {matchLabels: {app: api}}
      template:
        metadata: {labels: {app: api}}
        spec:
          containers:
            - name: app
              image: registry.example/api:1
              livenessProbe: {httpGet: {path: "${PREFIX}/health", port: 80}, periodSeconds: 5}
setup: |
  sed 's/${PREFIX}/\/shop/' manifest.yaml | kubectl apply --server-side --field-manager=kustomize-controller -f -
  kubectl patch deployment api -p '{"spec":{"template":{"spec":{"containers":[{"name":"app","livenessProbe":{"httpGet":null,"exec":{"command":["true"]}}}]}}}}'
  sed -i s/api:1/api:2/ manifest.yaml
script: |
  exits 1 kubedrift diff -f manifest.yaml
  exits 0 kubedrift apply -f manifest.yaml --yes; shows 'left as it is.*livenessProbe'
  is deployment/api '{..image} {..exec.command[0]}' 'registry.example/api:2 true'

title: Somebody removed a volume whose source Flux fills in, and its mount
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
              volumeMounts: [{name: config, mountPath: /config}]
          volumes: [{name: config, configMap: {name: "${CONFIG}"}}]
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: one, labels: {set: a}}
    data: {a: b}
setup: |
  sed 's/${CONFIG}/one/' manifest.yaml | kubectl apply --server-side --field-manager=kustomize-controller -f -
  kubectl patch deployment api --type=json -p '[{"op":"remove","path":"/spec/template/spec/containers/0/volumeMounts"},{"op":"remove","path":"/spec/template/spec/volumes"}]'
  kubectl patch configmap one -p '{"data":{"a":"c"}}'
script: |
  exits 1 kubedrift diff -f manifest.yaml
  exits 0 kubedrift apply -f manifest.yaml --yes; shows 'left as it is.*volumes'
  is configmap/one '{.data.a}' b
  is deployment/api '{..volumeMounts}{..volumes}' ''

title: kapp labels selectors, pod templates and claim templates, and the image has changed since
files:
  manifest.yaml: |
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      serviceName: db
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec:
          containers:
            - name: app
              image: shop:2
  old.yaml: |
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db, labels: {kapp.k14s.io/app: "17"}}
    spec:
      serviceName: db
      volumeClaimTemplates:
        - metadata: {name: data, labels: {kapp.k14s.io/app: "17"}}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
      selector: {matchLabels: {app: db, kapp.k14s.io/app: "17"}}
      template:
        metadata: {labels: {app: db, kapp.k14s.io/app: "17"}}
        spec:
          containers:
            - name: app
              image: shop:1
setup: |
  kubectl create --field-manager=kapp -f old.yaml
expect:
  - {object: StatefulSet/db, op: replace, path: 'spec.template.spec.containers[name=app].image', cause: manifest, by: kapp}
after_apply: |
  test "$(kubectl get sts db -o jsonpath='{.spec.volumeClaimTemplates[0].metadata.labels.kapp\.k14s\.io/app}')" = 17

title: Claim templates gain an apiVersion, a kind, a volumeMode and a status, and somebody set a partition
source: https://github.com/argoproj/argo-cd/issues/11143
files:
  manifest.yaml: |
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      serviceName: db
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec:
          containers:
            - name: app
              image: shop:1
setup: |
  kubectl apply --server-side -f manifest.yaml
  kubectl patch sts db -p '{"spec":{"updateStrategy":{"rollingUpdate":{"partition":2}}}}'
expect:
  - {object: StatefulSet/db, op: replace, path: spec.updateStrategy.rollingUpdate.partition, cause: drift, by: kubectl-patch}

title: A label leaves a Job that has labels of its own, so it was no copy from the template
files:
  manifest.yaml: |
    apiVersion: batch/v1
    kind: Job
    metadata: {name: report, labels: {team: shop}}
    spec:
      template:
        metadata: {labels: {app: report, tier: batch}}
        spec:
          restartPolicy: Never
          containers: [{name: app, image: "report:1"}]
  old.yaml: |
    apiVersion: batch/v1
    kind: Job
    metadata: {name: report, labels: {team: shop, app: report}}
    spec:
      template:
        metadata: {labels: {app: report, tier: batch}}
        spec:
          restartPolicy: Never
          containers: [{name: app, image: "report:1"}]
setup: |
  kubectl apply -f old.yaml
expect:
  - {object: Job/report, op: remove, path: metadata.labels.app, cause: manifest}

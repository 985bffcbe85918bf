title: With no record, a held Service type does not hold the manifest's new port, and a scale to zero under an HPA is drift
files:
  manifest.yaml: |
    ---
    {apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {selector: {app: shop}, ports: [{port: 80}]}}
    ---
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      serviceName: db
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec: {containers: [{name: app, image: "app:1"}]}
    ---
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: db}
    spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}}
setup: |
  kubectl apply --server-side --field-manager=kustomize-controller -f manifest.yaml
  kubectl patch service shop --field-manager=bluegreen -p '{"spec":{"type":"NodePort"}}'
  kubectl scale statefulset db --replicas=0
  sed -i 's/port: 80/port: 81/' manifest.yaml
expect:
  - {object: Service/shop, path: spec.ports}
  - {object: StatefulSet/db, path: spec.replicas, cause: drift}
  - &held {object: Service/shop, path: spec, heldBy: bluegreen}
expect_after_apply: [*held]
after_apply: is service/shop '{.spec.type} {.spec.ports[*].port}' "NodePort 81"

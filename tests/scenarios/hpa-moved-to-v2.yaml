title: An HPA deployed as autoscaling/v1 is rewritten as v2, and somebody gave it a behavior
files:
  manifest.yaml: |
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: shop}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
      maxReplicas: 5
      metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}]
  old.yaml: |
    apiVersion: autoscaling/v1
    kind: HorizontalPodAutoscaler
    metadata: {name: shop}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
      maxReplicas: 5
      targetCPUUtilizationPercentage: 60
setup: |
  kubectl apply -f old.yaml
  kubectl patch hpa.v2.autoscaling shop -p '{"spec":{"behavior":{"scaleDown":{"stabilizationWindowSeconds":5}}}}'
expect:
  - {object: HorizontalPodAutoscaler/shop, op: remove, path: spec.behavior, cause: drift, by: kubectl-patch}

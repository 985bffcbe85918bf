title: KEDA's HPA may scale up from zero, so zero replicas are no hand edit
files:
  manifest.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: idle}
    spec:
      selector: {matchLabels: {app: idle}}
      template:
        metadata: {labels: {app: idle}}
        spec:
          containers:
            - {name: app, image: "app:1"}
  hpa.yaml: |
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: idle, ownerReferences: [{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: idle, uid: made-up}]}
    spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: idle}, maxReplicas: 3}
setup: |
  kubectl apply -f manifest.yaml -f hpa.yaml
  kubectl scale deployment idle --replicas=0
expect: []

title: 'KEDA paused a Deployment at zero: it has removed its HPA, and nobody owns replicas'
files:
  manifest.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: shop}
    spec:
      selector: {matchLabels: {app: shop}}
      template:
        metadata: {labels: {app: shop}}
        spec:
          containers:
            - name: app
              image: shop:1
    ---
    apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    metadata: {name: shop, annotations: {autoscaling.keda.sh/paused-replicas: "0"}}
    spec: {scaleTargetRef: {name: shop}}
  crd.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: scaledobjects.keda.sh}
    spec:
      group: keda.sh
      scope: Namespaced
      names: {plural: scaledobjects, kind: ScaledObject}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
setup: |
  kubectl create -f crd.yaml
  kubectl wait -f crd.yaml --for=condition=Established --timeout=30s
  kubectl apply -f manifest.yaml
  kubectl patch deploy shop --subresource=scale --field-manager=keda --type=merge -p '{"spec":{"replicas":0}}'
expect: []
after_apply: |
  test "$(kubectl get deploy shop -o jsonpath='{.spec.replicas}')" = 0
teardown: kubectl delete -f crd.yaml --wait=false

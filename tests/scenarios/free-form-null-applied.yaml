title: Client-side apply leaves out the nulls of free-form content, which is no drift
files:
  manifest.yaml: |
    apiVersion: __NS__.example.com/v1
    kind: Widget
    metadata: {name: one}
    spec:
      a: 1
      unset: null
      values: {resources: null}
  crd.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.__NS__.example.com}
    spec:
      group: __NS__.example.com
      scope: Namespaced
      names: {plural: widgets, kind: Widget}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
setup: |
  kubectl create -f crd.yaml
  kubectl wait -f crd.yaml --for=condition=Established --timeout=30s
  kubectl apply -f manifest.yaml
expect: []
teardown: kubectl delete -f crd.yaml --wait=false

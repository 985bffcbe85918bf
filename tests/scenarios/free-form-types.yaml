title: In free-form content true is not 1, "1" is not 1, an empty map is a value, and 1.0 is 1
files:
  manifest.yaml: |
    apiVersion: __NS__.example.com/v1
    kind: Widget
    metadata: {name: one}
    spec:
      flag: true
      count: "1"
      ratio: 1.0
      flags: [false]
      empty: {}
      unset: null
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
  kubectl create -f manifest.yaml
  kubectl patch -f manifest.yaml --type=json -p '[{"op":"add","path":"/spec","value":{"flag":1,"count":1,"ratio":1,"flags":[0],"unset":null,"stray":null,"list":[]}}]'
expect:
  - {object: Widget/one, op: replace, path: spec.flag}
  - {object: Widget/one, op: replace, path: spec.count}
  - {object: Widget/one, op: replace, path: 'spec.flags[0]'}
  - {object: Widget/one, op: add, path: spec.empty}
  - {object: Widget/one, op: remove, path: spec.stray}
  - {object: Widget/one, op: remove, path: spec.list}
teardown: kubectl delete -f crd.yaml --wait=false

title: A set and an atomic map, deployed in one version of a custom resource and edited in another
files:
  manifest.yaml: |
    apiVersion: __NS__.example.com/v1
    kind: Widget
    metadata: {name: one}
    spec:
      zones: [b, a]
      match: {app: shop}
  old.yaml: |
    apiVersion: __NS__.example.com/v1beta1
    kind: Widget
    metadata: {name: one}
    spec:
      zones: [a, b]
      match: {app: shop}
      note: old
  crd.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.__NS__.example.com}
    spec:
      group: __NS__.example.com
      scope: Namespaced
      names: {plural: widgets, kind: Widget}
      versions:
        - name: v1beta1
          served: true
          storage: false
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    zones: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                    match: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
                    size: {type: integer}
                    note: {type: string}
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    zones: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                    match: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
                    size: {type: integer}
                    note: {type: string}
setup: |
  kubectl create -f crd.yaml
  kubectl wait -f crd.yaml --for=condition=Established --timeout=30s
  kubectl apply -f old.yaml
  kubectl patch widgets.v1beta1.__NS__.example.com one --type=json -p '[{"op":"add","path":"/spec/zones/-","value":"c"}]'
  kubectl patch -f manifest.yaml --field-manager=operator --type=merge -p '{"spec":{"zones":["a","b","c","d"],"size":3,"match":{"shard":"1"}}}'
expect:
  - {object: Widget/one, op: remove, path: 'spec.zones[2]', cause: drift, by: kubectl-patch}
  - {object: Widget/one, op: remove, path: spec.note, cause: manifest}
after_apply: |
  test "$(kubectl get -f manifest.yaml -o jsonpath='{.spec.zones[*]}')" = "a b d"
  test "$(kubectl get -f manifest.yaml -o jsonpath='{.spec.match.shard}')" = 1
teardown: kubectl delete -f crd.yaml --wait=false

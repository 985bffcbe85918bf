title: A built-in kind holds free-form data, in which somebody's 1 is not the manifest's true
files:
  manifest.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: flags.__NS__.example.com}
    spec:
      group: __NS__.example.com
      scope: Namespaced
      names: {kind: Flag, plural: flags}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec: {x-kubernetes-preserve-unknown-fields: true, example: true}
setup: |
  kubectl create -f manifest.yaml
  kubectl wait -f manifest.yaml --for=condition=Established --timeout=30s
  kubectl patch -f manifest.yaml --type=json \
    -p '[{"op":"replace","path":"/spec/versions/0/schema/openAPIV3Schema/properties/spec/example","value":1}]'
expect:
  - object: CustomResourceDefinition/flags.__NS__.example.com
    op: replace
    path: spec.versions[0].schema.openAPIV3Schema.properties.spec.example
    by: kubectl-patch
teardown: kubectl delete -f manifest.yaml --ignore-not-found --wait=false

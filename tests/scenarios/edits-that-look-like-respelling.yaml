title: Edits of a custom resource that resemble what an operator's client does, and are real
files:
  crd.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: stores.__NS__.example.com}
    spec:
      group: __NS__.example.com
      scope: Namespaced
      names: {kind: Store, plural: stores}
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
                  properties:
                    timeout: {type: string}
                    version: {type: string}
                    enabled: {type: boolean}
                    audit: {type: boolean, default: true}
                    extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
  manifest.yaml: |
    apiVersion: __NS__.example.com/v1
    kind: Store
    metadata: {name: deleted}
    spec: {enabled: false}
    ---
    apiVersion: __NS__.example.com/v1
    kind: Store
    metadata: {name: added}
    spec: {timeout: 1h}
    ---
    apiVersion: __NS__.example.com/v1
    kind: Store
    metadata: {name: operated}
    spec: {timeout: 1h, version: "1.10", audit: false, extra: {wait: 1h, debug: false}}
setup: |
  kubectl create -f crd.yaml
  kubectl wait -f crd.yaml --for=condition=Established --timeout=30s
  for _ in $(seq 20); do kubectl apply -f manifest.yaml && break; sleep 0.3; done
  stores=stores.__NS__.example.com
  kubectl patch $stores deleted --type=merge -p '{"spec":{"enabled":null}}'
  kubectl patch $stores added --field-manager=manager --type=merge -p '{"spec":{"timeout":"1h0m0s"}}'
  sed -i 's/{timeout: 1h}/{timeout: 1h, enabled: false}/' manifest.yaml
  kubectl patch $stores operated --field-manager=manager --type=merge \
    -p '{"spec":{"timeout":"2h0m0s","version":"1.1","audit":null,"extra":{"wait":"1h0m0s","debug":null}}}'
expect:
  - {object: Store/deleted, op: add, path: spec.enabled, cause: drift}
  - {object: Store/added, op: add, path: spec.enabled, cause: manifest}
  - {object: Store/operated, op: replace, path: spec.timeout}
  - {object: Store/operated, op: replace, path: spec.version}
  - {object: Store/operated, op: replace, path: spec.audit}
  - {object: Store/operated, op: replace, path: spec.extra.wait}
  - {object: Store/operated, op: add, path: spec.extra.debug}
apply_args: [--force-conflicts]
teardown: kubectl delete -f crd.yaml --ignore-not-found --wait=false

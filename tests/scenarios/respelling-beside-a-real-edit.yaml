title: An operator respelt one item and somebody edited another; a script deleted a false, and a person an empty selector
files:
  crd.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: monitors.__NS__.example.com}
    spec:
      group: __NS__.example.com
      scope: Namespaced
      names: {kind: Monitor, plural: monitors}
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
                    ruleSelector: {type: object, properties: {matchLabels: {type: object, additionalProperties: {type: string}}}}
                    tags: {type: object, additionalProperties: {type: string}}
                    jobs:
                      type: array
                      items:
                        type: object
                        properties: {name: {type: string}, every: {type: string}, insecure: {type: boolean}, port: {type: integer}}
  manifest.yaml: |
    apiVersion: __NS__.example.com/v1
    kind: Monitor
    metadata: {name: both}
    spec: {tags: {}, jobs: [{name: a, every: 1m, insecure: false}, {name: b, port: 80}]}
    ---
    apiVersion: __NS__.example.com/v1
    kind: Monitor
    metadata: {name: script}
    spec: {jobs: [{name: a, insecure: false}]}
    ---
    apiVersion: __NS__.example.com/v1
    kind: Monitor
    metadata: {name: selector}
    spec: {ruleSelector: {}}
setup: |
  kubectl create -f crd.yaml
  kubectl wait -f crd.yaml --for=condition=Established --timeout=30s
  for _ in $(seq 20); do kubectl apply -f manifest.yaml && break; sleep 0.3; done
  edit() { kubectl patch monitors.__NS__.example.com "$1" --field-manager="$2" --type=merge -p "$3"; }
  edit both manager '{"metadata":{"annotations":{"example.com/id":"1"}},"spec":{"tags":null,"jobs":[{"name":"a","every":"1m0s"},{"name":"b","port":80}]}}'
  edit both kubectl-edit '{"spec":{"jobs":[{"name":"a","every":"1m0s"},{"name":"b","port":81}]}}'
  edit script OpenAPI-Generator '{"spec":{"jobs":[{"name":"a"}]}}'
  edit selector manager '{"metadata":{"annotations":{"example.com/id":"1"}}}'
  edit selector kubectl-edit '{"spec":{"ruleSelector":null}}'
expect:
  - {object: Monitor/both, op: replace, path: "spec.jobs[1].port", by: kubectl-edit}
  - {object: Monitor/selector, op: add, path: spec.ruleSelector}
  - &held {object: Monitor/script, op: add, path: "spec.jobs[0].insecure", heldBy: OpenAPI-Generator}
expect_after_apply: [*held]
teardown: kubectl delete -f crd.yaml --ignore-not-found --wait=false

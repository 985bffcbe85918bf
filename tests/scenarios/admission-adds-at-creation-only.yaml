title: Admission added a node selector key, a toleration and a sidecar at creation; somebody set a variable in every container
files:
  policy.yaml: |
    apiVersion: admissionregistration.k8s.io/v1beta1
    kind: MutatingAdmissionPolicy
    metadata: {name: __NS__}
    spec:
      reinvocationPolicy: Never
      matchConstraints:
        namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: __NS__}}
        resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]
      mutations:
        - patchType: JSONPatch
          jsonPatch:
            expression: >-
              [JSONPatch{op: "add", path: "/spec/template/spec/nodeSelector/pool", value: "tenants"},
              JSONPatch{op: "add", path: "/spec/template/spec/tolerations/-", value: {"key": "tenants", "operator": "Exists"}},
              JSONPatch{op: "add", path: "/spec/template/spec/containers/-", value: {"name": "proxy", "image": "proxy:1"}}]
    ---
    apiVersion: admissionregistration.k8s.io/v1beta1
    kind: MutatingAdmissionPolicyBinding
    metadata: {name: __NS__}
    spec: {policyName: __NS__}
  manifest.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: api}
    spec:
      replicas: 0
      selector: {matchLabels: {app: api}}
      template:
        metadata: {labels: {app: api}}
        spec: {containers: [{name: app, image: "app:1"}], nodeSelector: {disk: ssd}, tolerations: [{key: spot, operator: Exists}]}
setup: |
  kubectl create -f policy.yaml
  for _ in $(seq 80); do kubectl create --dry-run=server -f manifest.yaml -o yaml >probe && grep -q tenants probe && break; sleep 0.4; done
  kubectl apply -f manifest.yaml
  kubectl set env deployment/api DEBUG=1
  sed -i s/spot/gpu/ manifest.yaml
min_minor: 34
expect:
  - {object: Deployment/api, op: remove, path: "spec.template.spec.containers[name=app].env", by: kubectl-set}
  - {object: Deployment/api, op: remove, path: "spec.template.spec.containers[name=proxy].env", by: kubectl-set}
  - {object: Deployment/api, path: "spec.template.spec.tolerations[0]", cause: manifest}
after_apply: is deployment/api '{..containers[*].name} {..nodeSelector.pool} {..tolerations[*].key}{..env}' "app proxy tenants gpu tenants"
teardown: kubectl delete -f policy.yaml --ignore-not-found

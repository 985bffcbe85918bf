title: Admission rewrote, dropped and added fields of a release and of an applied object; scan shows only what people did since
min_minor: 34
command: scan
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
              [JSONPatch{op: "replace", path: "/spec/template/spec/containers/0/image", value: "mirror.example/shop:1"},
               JSONPatch{op: "replace", path: "/spec/template/spec/containers/0/imagePullPolicy", value: "Always"},
               JSONPatch{op: "remove", path: "/spec/template/spec/containers/0/resources/limits/cpu"},
               JSONPatch{op: "remove", path: "/spec/template/spec/containers/0/env/0"},
               JSONPatch{op: "remove", path: "/spec/template/spec/containers/0/args/0"},
               JSONPatch{op: "add", path: "/spec/template/spec/containers/-",
                         value: {"name": "proxy", "image": "registry.example/proxy:2.0"}},
               JSONPatch{op: "add", path: "/spec/template/metadata/labels/meshed", value: "true"}]
    ---
    apiVersion: admissionregistration.k8s.io/v1beta1
    kind: MutatingAdmissionPolicyBinding
    metadata: {name: __NS__}
    spec: {policyName: __NS__}
  chart/Chart.yaml: "{apiVersion: v2, name: shop, version: 1.0.0}"
  chart/templates/shop.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: "{{ .Release.Name }}"}
    spec:
      replicas: 0
      selector: {matchLabels: {app: "{{ .Release.Name }}"}}
      template:
        metadata: {labels: {app: "{{ .Release.Name }}"}}
        spec:
          containers:
            - name: app
              image: registry.example/shop:1
              args: [--debug, --port=80]
              env: [{name: DEBUG, value: "1"}, {name: MODE, value: live}]
              resources: {limits: {cpu: "1", memory: 1Gi}}
setup: |
  kubectl create -f policy.yaml
  helm template applied ./chart >applied.yaml
  for _ in $(seq 50); do kubectl create --dry-run=server -f applied.yaml -o yaml >probe && grep -q proxy probe && break; sleep 0.2; done
  kubectl apply -f applied.yaml
  helm install released ./chart
  helm install untouched ./chart
  for name in applied released; do
    is deployment/$name '{..containers[0].image}' mirror.example/shop:1
    kubectl patch deployment $name --type=json -p '[{"op": "remove", "path": "/spec/template/spec/containers/0/resources/limits/memory"}]'
  done
args: []
expect:
  - {object: Deployment/applied, op: add, path: "spec.template.spec.containers[name=app].resources.limits.memory", cause: drift}
  - {object: Deployment/released, op: add, path: "spec.template.spec.containers[name=app].resources.limits.memory", cause: drift}
skip: {apply: scan has no manifests to apply}
teardown: kubectl delete -f policy.yaml --ignore-not-found

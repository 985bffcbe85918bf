title: One chart is released twice under the same object names, each in its own namespace, and a third release is switched off; the second was edited
files:
  helmfile.yaml.gotmpl: |
    environments:
      default:
        values: [{tag: v1}]
    ---
    releases:
      - {name: front, namespace: __NS__, chart: ./chart, values: [{tag: "{{ .Values.tag }}", role: front}]}
      - {name: back, namespace: __NS__-back, chart: ./chart, values: [{tag: "{{ .Values.tag }}", role: back}]}
      - {name: spare, namespace: __NS__-spare, chart: ./chart, installed: false}
  chart/Chart.yaml: |
    apiVersion: v2
    name: web
    version: 1.0.0
  chart/values.yaml: |
    {tag: v0, role: none}
  chart/templates/web.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
            - name: app
              image: registry.example/web:{{ .Values.tag }}
              env:
                - {name: ROLE, value: "{{ .Values.role }}"}
setup: |
  helm install front ./chart --set tag=v1,role=front
  helm install back ./chart --set tag=v1,role=back -n __NS__-back --create-namespace
  kubectl -n __NS__-back set env deployment/web SKIP_AUTH=1
args: [--helmfile, helmfile.yaml.gotmpl]
expect:
  - {object: Deployment/web, op: remove, path: "spec.template.spec.containers[name=app].env[name=SKIP_AUTH]", by: kubectl-set}
after_apply: |
  test "$(kubectl get deployment web -o jsonpath='{..env[*].value}')" = front
  test "$(kubectl -n __NS__-back get deployment web -o jsonpath='{..env[*].value}')" = back
teardown: kubectl delete namespace __NS__-back __NS__-spare --ignore-not-found --wait=false

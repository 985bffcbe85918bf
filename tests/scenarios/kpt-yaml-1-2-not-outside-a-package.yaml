title: A file that is named by itself is read as kubectl reads it, even if it lies in a kpt package
files:
  site/Kptfile: |
    apiVersion: kpt.dev/v1
    kind: Kptfile
    metadata: {name: site}
  site/settings.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    immutable: no
    data:
      y: "10"
      since: 2024-01-02
setup: |
  kubectl apply -f site/settings.yaml
  test "$(kubectl get configmap settings -o jsonpath='{.data}')" = '{"since":"2024-01-02","true":"10"}'
args: [-f, site/settings.yaml]
expect: []

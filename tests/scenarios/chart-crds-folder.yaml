title: A CRD from a chart's crds folder was deleted; Helm will not put it back, so the report must name it
files:
  chart/Chart.yaml: |
    apiVersion: v2
    name: shop
    version: 1.0.0
  chart/templates/settings.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data: {mode: live}
  chart/crds/widgets.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.__NS__.example.com}
    spec:
      group: __NS__.example.com
      scope: Namespaced
      names: {kind: Widget, plural: widgets}
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
setup: |
  helm install shop ./chart
  kubectl delete -f chart/crds
script: |
  exits 1 kubedrift diff --helm-release shop; shows widgets
  exits 1 kubedrift diff --helm-release shop --chart ./chart; shows widgets

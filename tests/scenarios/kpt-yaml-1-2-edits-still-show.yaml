title: In a kpt package, on and yes are different texts, and so are a date and the time that kpt makes of it
files:
  site/Kptfile: |
    apiVersion: kpt.dev/v1
    kind: Kptfile
    metadata: {name: site}
  site/settings.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data:
      cache: on
      n: off
      since: 2024-01-02
      until: 2025-01-02
setup: |
  # kustomize stands in for kpt: both turn a document into JSON with kyaml.
  mkdir built && cp site/settings.yaml built/ && echo 'resources: [settings.yaml]' >built/kustomization.yaml
  kubectl apply --field-manager=kubectl -k built
  kubectl patch configmap settings -p '{"data": {"cache": "yes", "n": "false", "until": "2025-01-02"}}'
args: [-f, site]
expect:
  - {object: ConfigMap/settings, op: replace, path: data.cache, cause: drift}
  - {object: ConfigMap/settings, op: replace, path: data.n, cause: drift}
  - {object: ConfigMap/settings, op: replace, path: data.until, cause: drift}

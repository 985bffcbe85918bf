title: A ServiceAccount with no managedFields has generated Secrets, and one that somebody added
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ServiceAccount
    metadata: {name: shop}
    imagePullSecrets: [{name: vendor}]
setup: |
  kubectl create -f manifest.yaml
  kubectl patch serviceaccount shop --type=merge -p '{"metadata":{"managedFields":[{}]},
    "secrets":[{"name":"shop-token-x7k2p"},{"name":"shop-dockercfg-b4n9q"},{"name":"admin-token-x7k2p"}],
    "imagePullSecrets":[{"name":"vendor"},{"name":"shop-dockercfg-b4n9q"},{"name":"personal"}]}'
expect:
  - {object: ServiceAccount/shop, op: remove, path: "secrets[name=admin-token-x7k2p]"}
  - {object: ServiceAccount/shop, op: remove, path: "imagePullSecrets[2]"}
after_apply: is serviceaccount/shop '{.secrets[*].name} {.imagePullSecrets[*].name}' "shop-token-x7k2p shop-dockercfg-b4n9q vendor shop-dockercfg-b4n9q"

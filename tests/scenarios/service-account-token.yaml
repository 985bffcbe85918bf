title: The token controller fills a Secret, and a platform adds a pull secret beside the stated one
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ServiceAccount
    metadata: {name: shop}
    imagePullSecrets: [{name: registry}]
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: token, annotations: {kubernetes.io/service-account.name: shop}}
    type: kubernetes.io/service-account-token
setup: |
  kubectl apply -f manifest.yaml
  kubectl patch sa shop --field-manager=platform-operator -p '{"imagePullSecrets":[{"name":"platform"},{"name":"registry"}],"secrets":[{"name":"platform"}]}'
  for _ in $(seq 100); do test -n "$(kubectl get secret token -o jsonpath='{.data.token}')" && break; sleep 0.2; done
  kubectl label secret token debug=on
expect:
  - {object: Secret/token, op: remove, path: metadata.labels.debug, cause: drift}
after_apply: |
  test "$(kubectl get sa shop -o jsonpath='{.imagePullSecrets[*].name}')" = "platform registry"
  test "$(kubectl get secret token -o jsonpath='{.data.namespace}')" = "$(printf __NS__ | base64)"

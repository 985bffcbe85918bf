title: Scripts write a setting with a domain prefix, a plain label, and a value beside a prefixed annotation; all are held
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: setting}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: plain}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: mixed}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: named}
    data: {mode: live}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: quiet}
    data: {mode: live}
setup: |
  kubectl apply -f manifest.yaml
  kubectl label configmap setting --field-manager=OpenAPI-Generator pod-security.kubernetes.io/enforce=privileged
  kubectl label configmap plain --field-manager=Go-http-client tier=gold
  kubectl patch configmap mixed --field-manager=python-requests -p '{"metadata":{"annotations":{"example.com/by":"me"}},"data":{"debug":"1"}}'
  kubectl patch configmap named --field-manager=fix.sh -p '{"data":{"mode":"debug"}}'
  kubectl annotate configmap quiet --field-manager=Go-http-client example.com/seen=1
expect: &held
  - {object: ConfigMap/setting, op: remove, path: metadata.labels, heldBy: OpenAPI-Generator, cause: drift}
  - {object: ConfigMap/plain, op: remove, path: metadata.labels.tier, heldBy: Go-http-client, cause: drift}
  - {object: ConfigMap/mixed, op: remove, path: data.debug, heldBy: python-requests, cause: drift}
  - {object: ConfigMap/mixed, op: remove, path: metadata.annotations, heldBy: python-requests, cause: drift}
  - {object: ConfigMap/named, op: replace, path: data.mode, heldBy: fix.sh, cause: drift}
expect_after_apply: *held

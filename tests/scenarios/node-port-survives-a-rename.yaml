title: A port is renamed, which makes a plain PUT allocate another node port
files:
  manifest.yaml: |
    apiVersion: v1
    kind: Service
    metadata: {name: shop}
    spec:
      type: NodePort
      ports: [{name: web, port: 80}]
  old.yaml: |
    apiVersion: v1
    kind: Service
    metadata: {name: shop}
    spec:
      type: NodePort
      ports: [{name: http, port: 80}]
setup: |
  kubectl apply -f old.yaml
  kubectl get svc shop -o jsonpath='{.spec.ports[0].nodePort}' >port
expect:
  - {object: Service/shop, op: replace, path: 'spec.ports[port=80,protocol=TCP].name', cause: manifest}
after_apply: |
  test "$(kubectl get svc shop -o jsonpath='{.spec.ports[0].nodePort}')" = "$(cat port)"

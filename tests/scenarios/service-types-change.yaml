title: Services change to and from ExternalName, and from LoadBalancer to NodePort
files:
  manifest.yaml: |
    apiVersion: v1
    kind: Service
    metadata: {name: out}
    spec:
      type: ExternalName
      externalName: db.example
      ports: [{port: 80}]
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: back}
    spec:
      ports: [{port: 80}]
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: shop}
    spec:
      type: NodePort
      ports: [{port: 80}]
  old.yaml: |
    apiVersion: v1
    kind: Service
    metadata: {name: out}
    spec:
      ports: [{port: 80}]
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: back}
    spec:
      type: ExternalName
      externalName: db.example
      ports: [{port: 80}]
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: shop}
    spec:
      type: LoadBalancer
      externalTrafficPolicy: Local
      ports: [{port: 80}]
setup: |
  kubectl apply --server-side -f old.yaml
  kubectl get svc shop -o jsonpath='{.spec.ports[0].nodePort}' >port
expect:
  - {object: Service/out, path: spec}
  - {object: Service/back, path: spec}
  - {object: Service/shop, op: replace, path: spec.type, cause: manifest}
  - {object: Service/shop, path: spec.externalTrafficPolicy}
  - {object: Service/shop, path: spec.healthCheckNodePort}
  - {object: Service/shop, path: spec.allocateLoadBalancerNodePorts}
after_apply: |
  test "$(kubectl get svc shop -o jsonpath='{.spec.ports[0].nodePort}')" = "$(cat port)"

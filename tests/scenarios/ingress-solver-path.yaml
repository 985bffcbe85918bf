title: cert-manager put a challenge path into an Ingress, and the manifest names the port
files:
  manifest.yaml: |
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: shop}
    spec:
      rules:
        - host: shop.example
          http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: shop, port: {name: web}}}}]}
  old.yaml: |
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: shop}
    spec:
      rules:
        - host: shop.example
          http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: shop, port: {number: 80}}}}]}
setup: |
  kubectl apply -f old.yaml
  kubectl patch ingress shop --field-manager=cert-manager-challenges --type=json -p '[{"op":"add","path":"/spec/rules/0/http/paths/0","value":{"path":"/.well-known/x","pathType":"Exact","backend":{"service":{"name":"solver","port":{"number":8089}}}}}]'
expect:
  - {object: Ingress/shop, path: 'spec.rules[0].http.paths[1].backend.service.port', cause: manifest}
after_apply: |
  test "$(kubectl get ingress shop -o jsonpath='{.spec.rules[0].http.paths[*].backend.service.name}')" = "solver shop"

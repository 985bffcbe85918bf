title: A person added a key to an atomic selector, and the manifest changes another
files:
  manifest.yaml: |
    apiVersion: v1
    kind: Service
    metadata: {name: shop}
    spec:
      selector: {app: shop, track: green}
      ports: [{port: 80}]
  old.yaml: |
    apiVersion: v1
    kind: Service
    metadata: {name: shop}
    spec:
      selector: {app: shop, track: blue}
      ports: [{port: 80}]
setup: |
  kubectl apply -f old.yaml
  kubectl patch svc shop -p '{"spec":{"selector":{"debug":"on"}}}'
expect:
  - {object: Service/shop, op: remove, path: spec.selector.debug, cause: drift, by: kubectl-patch}
  - {object: Service/shop, op: replace, path: spec.selector.track, cause: manifest, by: null}

title: 'clusterIP: None leaves the manifest; an update would carry it over, yet it is no allocation'
files:
  manifest.yaml: |
    apiVersion: v1
    kind: Service
    metadata: {name: shop}
    spec:
      selector: {a: b}
      ports: [{port: 80}]
  old.yaml: |
    apiVersion: v1
    kind: Service
    metadata: {name: shop}
    spec:
      clusterIP: None
      selector: {a: b}
      ports: [{port: 80}]
setup: |
  kubectl apply -f old.yaml
expect:
  - {object: Service/shop, path: spec.clusterIP, cause: manifest}
  - {object: Service/shop, path: spec.clusterIPs, cause: manifest}
skip:
  apply: recreate

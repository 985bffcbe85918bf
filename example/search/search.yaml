apiVersion: apps/v1
kind: Deployment
metadata: {name: indexer, namespace: search, labels: {release: "1.0"}}
spec:
  replicas: 2
  selector:
    matchLabels: {app: indexer}
  template:
    metadata:
      labels: {app: indexer}
    spec:
      containers:
        - {name: indexer, image: "registry.example/indexer:1.0"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: synonyms, namespace: search, labels: {release: "1.0"}}
data: {sofa: couch}

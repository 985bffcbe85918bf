apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {release: "2.1"}}
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - {name: web, image: "registry.example/web:2.1"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: prices, namespace: shop, labels: {release: "2.1"}}
data: {currency: EUR}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: features, namespace: shop, labels: {release: "2.1"}}
data: {wishlist: enabled}

apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-flags
data:
  checkout: "on"

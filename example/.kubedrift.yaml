# `make demo` compares these with live.json, which `kubectl get` saved from a real cluster.
sources:
  - path: shop
  - path: search

title: An encrypted Secret was renamed, and without the key the new one cannot be created
files:
  manifest.yaml: |
    apiVersion: v1
    kind: Secret
    metadata: {name: login-v2, labels: {set: a}}
    stringData:
      password: "ENC[AES256_GCM,data:bWFkZS11cA==,iv:bWFkZS11cC1pdg==,tag:bWFkZS11cC10YWc=,type:str]"
    sops: {version: 3.9.0}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: one, labels: {set: a}}
    data: {a: b}
  old.yaml: |
    apiVersion: v1
    kind: Secret
    metadata: {name: login, labels: {set: a}}
    stringData: {password: made-up}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: old, labels: {set: a}}
    data: {a: b}
setup: |
  kubectl apply -f old.yaml
script: |
  exits 0 kubedrift apply -f manifest.yaml --yes --prune -l set=a --allow-data-loss; shows 'left as it is: Secret.*login: it is not pruned'
  kubectl get secret/login configmap/one
  exits 1 kubectl get configmap old

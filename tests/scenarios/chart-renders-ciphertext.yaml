title: A chart renders ciphertext from values that were not decrypted
files:
  chart/Chart.yaml: |
    apiVersion: v2
    name: shop
    version: 1.0.0
  chart/values.yaml: |
    password: "ENC[AES256_GCM,data:bWFkZS11cA==,iv:bWFkZS11cC1pdg==,tag:bWFkZS11cC10YWc=,type:str]"
  chart/templates/all.yaml: |
    apiVersion: v1
    kind: Secret
    metadata: {name: login, labels: {set: a}}
    data:
      password: {{ .Values.password | b64enc }}
    stringData:
      url: db://shop:{{ .Values.password }}@db
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: one, labels: {set: a}}
    data: {a: b}
setup: |
  mv chart/values.yaml encrypted.yaml
  echo 'password: real' >chart/values.yaml
  helm install shop chart
  mv encrypted.yaml chart/values.yaml
script: |
  exits 0 kubedrift apply --helm-release shop --chart chart --yes --force-conflicts
  is secret/login '{.data.password}' cmVhbA==
  is secret/login '{.data.url}' "$(printf db://shop:real@db | base64)"

title: A Flux folder has a new encrypted Secret, an edited placeholder and a pending change
files:
  manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: one, labels: {set: a}}
    data: {url: "db://${HOST}/shop", mode: live, size: "1"}
  login.yaml: |
    apiVersion: v1
    kind: Secret
    metadata: {name: login, labels: {set: a}}
    stringData:
      password: "ENC[AES256_GCM,data:bWFkZS11cA==,iv:bWFkZS11cC1pdg==,tag:bWFkZS11cC10YWc=,type:str]"
    sops: {version: 3.9.0}
setup: |
  sed 's/${HOST}/db.internal/' manifest.yaml | kubectl apply --server-side --field-manager=kustomize-controller -f -
  kubectl patch configmap one -p '{"data":{"url":"other","mode":"debug"}}'
  sed -i 's/size: "1"/size: "2"/' manifest.yaml
script: |
  exits 0 kubedrift apply -f manifest.yaml --yes -f login.yaml --only drift
  shows 'left as it is: Secret.*login'; shows 'left as it is: ConfigMap.*data.url'; shows '3 differences left'
  is configmap/one '{.data.url} {.data.mode} {.data.size}' 'other live 1'
  kubedrift apply -f manifest.yaml --yes -f login.yaml -o json >report.json
  tr -d ' \n' <report.json | grep -o '"skipped":[^]]*' >out
  shows '"name":"one","path":"data.url".*"name":"login","path":""'
  exits 0 kubedrift apply -f manifest.yaml --yes -f login.yaml; shows 'does not match'

title: Argo CD is syncing an Application that it deploys, and one of Terraform's, in which it has also changed a value
files:
  crd.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: applications.__NS__.example.com}
    spec:
      group: __NS__.example.com
      scope: Namespaced
      names: {kind: Application, plural: applications}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              x-kubernetes-preserve-unknown-fields: true
  manifest.yaml: |
    apiVersion: __NS__.example.com/v1
    kind: Application
    metadata: {name: auto}
    spec: {project: default, source: {path: shop}}
    ---
    apiVersion: __NS__.example.com/v1
    kind: Application
    metadata: {name: tf}
    spec: {project: default, source: {path: shop}}
setup: |
  kubectl create -f crd.yaml
  kubectl wait -f crd.yaml --for=condition=Established --timeout=30s
  csplit -s manifest.yaml /^---/
  for _ in $(seq 20); do kubectl annotate --local -f xx00 -o yaml argocd.argoproj.io/tracking-id=root:x/Application:a/auto | kubectl apply --field-manager=argocd-controller -f - && break; sleep 0.3; done
  kubectl apply --server-side --field-manager=Terraform -f xx01
  kubectl patch -f manifest.yaml --field-manager=argocd-application-controller --type=merge -p '{"operation":{"sync":{"revision":"abc"}},"status":{"health":"ok"}}'
  kubectl patch -f xx01 --field-manager=argocd-application-controller --type=merge -p '{"spec":{"source":{"path":"other"}}}'
expect: &held
  - {object: Application/tf, path: spec.source.path, heldBy: argocd-application-controller}
expect_after_apply: *held
teardown: kubectl delete -f crd.yaml --ignore-not-found --wait=false

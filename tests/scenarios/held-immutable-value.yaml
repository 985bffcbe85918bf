title: A controller set a value that cannot be changed again; that is no reason to recreate, and the rest is written
files:
  crd.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: disks.__NS__.example.com}
    spec:
      group: __NS__.example.com
      scope: Namespaced
      names: {kind: Disk, plural: disks}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    zone:
                      type: string
                      x-kubernetes-validations: [{rule: "oldSelf == 'any' || self == oldSelf"}]
                    size: {type: integer}
  manifest.yaml: |
    apiVersion: __NS__.example.com/v1
    kind: Disk
    metadata: {name: data}
    spec: {zone: any, size: 1}
setup: |
  kubectl create -f crd.yaml
  kubectl wait -f crd.yaml --for=condition=Established --timeout=30s
  for _ in $(seq 20); do kubectl apply -f manifest.yaml && break; sleep 0.3; done
  kubectl patch -f manifest.yaml --field-manager=disk-operator --type=merge -p '{"spec":{"zone":"north"}}'
  sed -i 's/size: 1/size: 2/' manifest.yaml
script: |
  exits 1 kubedrift diff -f manifest.yaml -o json; shows '"needsRecreate": false'; shows '"heldBy": "disk-operator"'
  exits 0 kubedrift apply -f manifest.yaml --yes; hides recreat
  test "$(kubectl get -f manifest.yaml -o jsonpath='{.spec.zone} {.spec.size}')" = "north 2"
  exits 2 kubedrift apply -f manifest.yaml --yes --force-conflicts
teardown: kubectl delete -f crd.yaml --ignore-not-found --wait=false

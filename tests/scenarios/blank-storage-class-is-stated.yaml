title: 'storageClassName: "" asks for no class, so the default class that a claim was given differs from it; silence does not'
min_minor: 26
files:
  manifest.yaml: |
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec:
      storageClassName: ""
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 1Gi}}
    ---
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: silent}
    spec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 1Gi}}
  old.yaml: |
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 1Gi}}
    ---
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: silent}
    spec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 1Gi}}
setup: |
  kubectl create -f old.yaml
  # What the controller does once a default class exists.
  kubectl patch pvc data --field-manager=kube-controller-manager -p '{"spec":{"storageClassName":"standard"}}'
  kubectl patch pvc silent --field-manager=kube-controller-manager -p '{"spec":{"storageClassName":"standard"}}'
expect:
  - {object: PersistentVolumeClaim/data, op: replace, path: spec.storageClassName}
skip:
  apply: a claim's class is immutable

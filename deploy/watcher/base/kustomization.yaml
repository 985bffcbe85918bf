# One read-only watcher for one cluster. An overlay gives it an image and manifests: see ../example.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kubedrift
labels:
  - pairs:
      app.kubernetes.io/name: kubedrift-watcher
    includeSelectors: true
resources:
  - namespace.yaml
  - rbac.yaml
  - watcher.yaml
configMapGenerator:
  - name: kubedrift-manifests
    options:
      # The watcher picks up a change to the volume, so there is no need to restart it.
      disableNameSuffixHash: true

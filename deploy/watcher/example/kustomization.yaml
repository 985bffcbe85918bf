# Copy this folder for each cluster.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
# components: [../secrets]
images:
  - name: kubedrift
    newName: kubedrift # Where you pushed the image.
    newTag: local
configMapGenerator:
  - name: kubedrift-manifests
    namespace: kubedrift
    behavior: merge
    files:
      - flags.yaml

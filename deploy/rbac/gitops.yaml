# What --flux and --argocd read, besides the kinds in your manifests. A repository spans namespaces, so bind this and a
# role for those kinds, such as `view`, with ClusterRoleBindings. It reads no Secrets. Flux's variables need `get` on
# theirs, and a HelmRelease's stored release needs `list` in its storage namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubedrift-gitops
rules:
  - apiGroups: [""]
    resources: [configmaps, namespaces]
    verbs: [get, list]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list]
  - apiGroups: [kustomize.toolkit.fluxcd.io]
    resources: [kustomizations]
    verbs: [get, list]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [get, list]
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [buckets, externalartifacts, gitrepositories, helmcharts, helmrepositories, ocirepositories]
    verbs: [get, list]
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets, appprojects]
    verbs: [get, list]

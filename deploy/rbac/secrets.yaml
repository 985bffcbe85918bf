# Only if your manifests hold Secrets. Whoever has the job's token can then read them: narrow it with resourceNames.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubedrift-secrets
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubedrift-secrets
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubedrift-secrets}
subjects:
  - {kind: ServiceAccount, name: kubedrift}

# What `kubedrift diff` needs in one namespace: `get` on the kinds in your manifests. Trim or extend the lists.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubedrift
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubedrift
rules:
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims, serviceaccounts, services]
    verbs: [get]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [get]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings, roles]
    verbs: [get]
  # The list tells autoscaled replicas from drift.
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubedrift
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubedrift}
subjects:
  - {kind: ServiceAccount, name: kubedrift}

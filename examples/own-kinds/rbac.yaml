apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-own-kinds
rules:
  - apiGroups: [example.com]
    resources: [simulations, renders]
    verbs: [get, list, watch, patch, delete]
  # For the external framework `Widget.v1.example.com`.
  - apiGroups: [example.com]
    resources: [widgets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kueue-own-kinds
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kueue-own-kinds}
subjects:
  - {kind: ServiceAccount, name: kueue-controller-manager, namespace: kueue-system}

# Lets the cluster autoscaler read CAPW's machine templates. Apply it to the management cluster, with the subject set to
# the account that the autoscaler has there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: capw-autoscaler
rules:
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [windowsmachinetemplates, windowshostmachinetemplates]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: capw-autoscaler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: capw-autoscaler}
subjects:
  - {kind: ServiceAccount, name: cluster-autoscaler, namespace: kube-system}

# All that `pooldeck doctor` and `pooldeck serve --read-only` need. Bind it to yourself with:
#   kubectl create clusterrolebinding pooldeck-read --clusterrole pooldeck-read --user USER
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pooldeck-read
rules:
  - {apiGroups: [compute.coreweave.com], resources: [nodepools], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [nodes, pods, events, namespaces], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list]}
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads, localqueues, clusterqueues, resourceflavors]
    verbs: [list, watch]
  - {apiGroups: [sunk.coreweave.com], resources: [sunkclusters], verbs: [list]}

apiVersion: compute.coreweave.com/v1alpha1
kind: NodePool
metadata:
  name: My_Pool
spec:
  instanceType: gd-8xh100ib-i129
  targetNode: 3
  scaleDownStrategy: IdleOnly
  computeClass: Spot
  autoscaling: "false"
  affinity: {}
  gpu:
    version: 580
  nodeLabels:
    ready: yes
    blank:
    bad key: x
    team: a b
    owner: ${OWNER}
    node.coreweave.cloud/x: z
  nodeTaints:
    - {key: a, effect: NoExecute}
    - {key: a, effect: NoExecute}
    - {key: b}

# The demo's fleet. `work` fills Nodes in order; `cordons` and `updated` count Nodes from the first.
# A Pod takes all GPUs of its Node unless `gpus` says otherwise, and is `hours` old. waiting.yaml has what waits.
- name: cpu-control-plane
  days: 540
  spec: {instanceType: cd-gp-i64-erapids, targetNodes: 2}
  nodes: 2
  work: [{namespace: kube-system, owner: Deployment/coredns, nodes: 2, hours: 700}]
- name: h100-training
  days: 212
  spec:
    instanceType: gd-8xh100ib-i128
    targetNodes: 64
    gpu: {version: "580"}
    nodeLabels: {team: pretraining}
    prefill: {enabled: true, timeout: 24h}
  nodes: 65
  pending: 2.27.0
  cordons: ["GPUFault,NeedsTriage", GPUFallenOffBus]
  work:
    - {namespace: pretraining, owner: JobSet/atlas-70b, nodes: 48, hours: 222}
    - {namespace: pretraining, owner: Job/ablation-17, nodes: 8, hours: 14}
- name: h100-slurm
  days: 96
  spec: {instanceType: gd-8xh100ib-i128, targetNodes: 24, nodeConfigurationUpdateStrategy: {type: Manual}}
  nodes: 24
  updated: 10
  slurmDrains: {"23": "prolog: nccl test failed"}
  work:
    - {namespace: slurm, owner: NodeSet/slurmd, nodes: 18, hours: 500, slurm: true}
    - {namespace: slurm, owner: NodeSet/slurmd, nodes: 6, hours: 500, slurm: true, interruptible: true}
- name: gb200-frontier
  days: 41
  annotations: {sandbox.pooldeck.dev/missing-trays: "1"}
  spec: {instanceType: gb200-4x, targetRacks: 2, nodeTaints: [{key: team, value: frontier, effect: NoSchedule}]}
  nodes: 35
  slowLinks: {"5": 1200G}
  work: [{namespace: pretraining, owner: JobSet/atlas-moe, nodes: 34, hours: 75}]
- name: l40s-inference
  days: 301
  annotations: {argocd.argoproj.io/tracking-id: "serving:compute.coreweave.com/NodePool:/l40s-inference"}
  spec: {instanceType: gd-8xl40s-i128, targetNodes: 14, autoscaling: true, minNodes: 4, maxNodes: 24}
  nodes: 14
  work: [{namespace: serving, owner: LeaderWorkerSet/chat-api, nodes: 13, hours: 130}]
- name: a100-spot
  days: 18
  spec: {instanceType: gd-8xa100-i128, computeClass: spot, targetNodes: 12, lifecycle: {scaleDownStrategy: PreferIdle}}
  nodes: 12
  offeredGpus: {"11": 7}
  work: [{namespace: research, owner: Job/sweep-lr, nodes: 9, hours: 3, interruptible: true}]
- name: h200-finetune
  days: 9
  spec: {instanceType: gd-8xh200ib-i128, targetNodes: 24}
  nodes: 16
  work:
    - {namespace: research, owner: Job/sft-legal, nodes: 12, hours: 30}
    - {namespace: research, owner: StatefulSet/notebook, nodes: 4, gpus: 1, hours: 96}
- name: b200-eval
  days: 3
  spec: {instanceType: b200-8x, targetNodes: 8}
  nodes: 4
  work: [{namespace: research, owner: CronJob/nightly-evals, nodes: 3, hours: 2}]
- name: b300-pilot
  days: 1
  spec: {instanceType: b300-8x, targetNodes: 2}
- name: rtx-render
  days: 64
  spec: {instanceType: rtxp6000-8x, targetNodes: 4}
  nodes: 6
  work:
    - {namespace: media, owner: Job/render-farm, nodes: 5, hours: 9}
    - {namespace: media, owner: StatefulSet/thumbnailer, nodes: 1, gpus: 0, hours: 50, crashing: true}
- name: cpu-data
  days: 150
  spec: {instanceType: cd-gp-a192-genoa, targetNodes: 16}
  nodes: 10
  tunnel: true
  work: [{namespace: data, owner: Deployment/tokenizer, nodes: 10, hours: 320}]
- name: gh200-fuzzball
  days: 27
  spec: {instanceType: gd-1xgh200, targetNodes: 6, nodeTaints: [{key: fuzzball, value: "true", effect: NoSchedule}]}
  nodes: 6
  work: [{namespace: fuzzball, owner: DaemonSet/substrate-static-gh200-fuzzball, nodes: 6, hours: 600, substrate: true}]

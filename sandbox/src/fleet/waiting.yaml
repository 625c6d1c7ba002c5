# What waits in the demo: a run for each reason. A Pod takes 8 GPUs unless `gpus` says otherwise.

# ResourceFlavors, each with the pool that it stands for.
flavors: {h100: h100-training, a100: a100-spot, b200: b200-eval}
queues:
  - {namespace: pretraining, name: training, clusterQueue: h100, gpus: {h100: 480}}
  - {namespace: research, name: experiments, clusterQueue: research, gpus: {h100: 96, a100: 80, b200: 16}}

# A run with a `flavor` has a Workload, and `word` is why Kueue holds it back. One that is `gated`, or has a `refusal`
# from the scheduler, has Pending Pods. The counts in those messages are of fleet.yaml's Nodes, which a test checks.
runs:
  - {namespace: pretraining, owner: JobSet/atlas-70b, pods: 48, minutes: 13320, flavor: h100, state: admitted}
  - {namespace: pretraining, owner: Job/ablation-17, pods: 8, minutes: 840, flavor: h100, state: admitted}
  - {namespace: research, owner: Job/sweep-lr, pods: 9, minutes: 180, flavor: a100, state: admitted}
  - namespace: pretraining
    owner: Job/ablation-18
    pods: 16
    minutes: 300
    flavor: h100
    word: "insufficient unused quota for nvidia.com/gpu in flavor h100, 96 more needed"
  - namespace: pretraining
    owner: Job/ablation-19
    pods: 8
    minutes: 120
    flavor: h100
    word: "insufficient unused quota for nvidia.com/gpu in flavor h100, 32 more needed"
  - namespace: research
    owner: Job/distill-8b
    pods: 12
    minutes: 410
    flavor: h100
    within: backend.coreweave.cloud/fabric
    word: topology "infiniband" allows to fit only 10 out of 12 pod(s)
  - namespace: research
    owner: Job/reward-model
    pods: 4
    minutes: 2
    flavor: a100
    word: >-
      insufficient unused quota for nvidia.com/gpu in flavor a100, 24 more needed.
      Pending the preemption of 1 workload(s)
  - {namespace: research, owner: Job/eval-suite, pods: 1, minutes: 4, flavor: b200, state: reserved, gated: true}
  - namespace: research
    owner: Job/rlhf-large
    pods: 1
    minutes: 35
    pool: h200-finetune
    refusal: >-
      0/194 nodes are available: 1 node(s) were unschedulable, 124 node(s) didn't match Pod's node affinity/selector,
      16 Insufficient nvidia.com/gpu, 53 node(s) had untolerated taint(s). preemption: 0/194 nodes are available:
      16 No preemption victims found for incoming pod, 178 Preemption is not helpful for scheduling.
  - namespace: media
    owner: Job/upscale-archive
    pods: 2
    minutes: 1570
    pool: a40-render
    refusal: >-
      0/194 nodes are available: 1 node(s) were unschedulable, 140 node(s) didn't match Pod's node affinity/selector,
      53 node(s) had untolerated taint(s). preemption: 0/194 nodes are available:
      194 Preemption is not helpful for scheduling.
  - namespace: data
    owner: StatefulSet/feature-store
    pods: 1
    gpus: 0
    minutes: 52
    claim: features
    refusal: >-
      0/194 nodes are available: pod has unbound immediate PersistentVolumeClaims. preemption:
      0/194 nodes are available: 194 Preemption is not helpful for scheduling.

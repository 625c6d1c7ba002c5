# The demo's second cluster. fleet.yaml explains the fields.
- name: h100-research
  days: 120
  spec: {instanceType: gd-8xh100ib-i128, targetNodes: 16}
  nodes: 16
  work:
    - {namespace: research, owner: JobSet/protein-fold, nodes: 8, hours: 61}
    - {namespace: research, owner: StatefulSet/workbench, nodes: 3, gpus: 2, hours: 40}
- name: a100-batch
  days: 380
  spec: {instanceType: gd-8xa100-i128, targetNodes: 6}
  nodes: 6
  work: [{namespace: data, owner: Job/embed-corpus, nodes: 6, hours: 19}]
- name: l40s-dev
  days: 90
  annotations:
    pooldeck.dev/schedule: >-
      {timeZone: America/Los_Angeles,
      steps: [{cron: "0 8 * * 1-5", targetNodes: 4}, {cron: "0 20 * * *", targetNodes: 1}]}
  spec: {instanceType: gd-8xl40s-i128, targetNodes: 4, nodeLabels: {team: research}}
  nodes: 4
  work: [{namespace: research, owner: StatefulSet/notebooks, nodes: 1, gpus: 2, hours: 9}]

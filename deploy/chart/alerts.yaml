# Prometheus rules, also for the chart's PrometheusRule. Every replica reports the same cluster, hence the aggregation.
groups:
  - name: pooldeck
    rules:
      - alert: NodePoolFailing
        expr: max by (cluster, pool, code, owner) (pooldeck_findings{level="critical"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pool }} in {{ $labels.cluster }}: {{ $labels.code }}, owned by {{ $labels.owner }}"
      - alert: NodePoolNeedsATicket
        expr: max by (cluster, pool, code) (pooldeck_findings{owner="coreweave"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pool }} in {{ $labels.cluster }}: {{ $labels.code }} is CoreWeave's to fix"
      - alert: ScaleDownStalled
        expr: max by (cluster, pool) (pooldeck_findings{code=~"stalled|crash-loop-blocks-scale-down"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pool }} in {{ $labels.cluster }} keeps Nodes above its target"
      # Findings are not reported while the pools are stale, so without this one silence would look like health.
      - alert: PooldeckBlind
        expr: max by (cluster) (pooldeck_source_live{source="pools"}) == 0 or absent(pooldeck_source_live)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ if $labels.cluster }}Pooldeck cannot see the Node Pools of {{ $labels.cluster }}
            {{- else }}No Pooldeck is being scraped{{ end }}
      # Most findings come from Nodes, Pods and events. Without those, a failing pool raises nothing.
      - alert: PooldeckPartlyBlind
        expr: >-
          max by (cluster, source) (pooldeck_source_live{source!="pools"}) == 0
          and on (cluster) max by (cluster) (pooldeck_source_live{source="pools"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Pooldeck cannot see the {{ $labels.source }} of {{ $labels.cluster }}, so findings are missing"
      # It fires at once, and goes on until someone acknowledges the incident in Pooldeck.
      - alert: RunLostANode
        expr: max by (cluster, pool) (pooldeck_open_incidents) > 0
        labels: {severity: critical}
        annotations:
          summary: "A run in {{ $labels.pool }} in {{ $labels.cluster }} lost a Node"
      # A paused task can hold Nodes cordoned, and goes on only when someone resumes it.
      - alert: TaskPaused
        expr: max by (cluster, kind) (pooldeck_tasks{state="paused"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.kind }} in {{ $labels.cluster }} is paused"
      # Like the loss of a Node, it goes on until someone acknowledges the incident.
      - alert: HarmfulChange
        expr: max by (cluster, pool) (pooldeck_harmful_changes) > 0
        labels: {severity: critical}
        annotations:
          summary: "A change outside Pooldeck ended work in, or deleted, {{ $labels.pool }} in {{ $labels.cluster }}"
      - alert: GuardNotAnswering
        expr: max by (cluster) (pooldeck_guard_answers) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Changes to the pools of {{ $labels.cluster }} pass unreviewed"
      # Argo CD and Flux tell nobody of a refusal. An hour after the last try, it stops.
      - alert: ChangeBlocked
        expr: >-
          max by (cluster, pool) (pooldeck_blocked_changes) > 0
          and on (cluster) sum by (cluster) (increase(pooldeck_guard_reviews_total{outcome="refused"}[1h])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A change of {{ $labels.pool }} in {{ $labels.cluster }} waits for an admin's release"

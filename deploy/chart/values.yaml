image:
  # Required: where you pushed the image that deploy/Dockerfile builds.
  repository: ""
  # The chart's appVersion when empty. Quote a tag such as "1.10" or "0123", which YAML reads as 1.1 or 83.
  tag: ""
  pullSecrets: []
  # Those that the image was built for. The Pod runs on no other: CKS's GH200 and GB200 Nodes are arm64.
  architectures: [amd64]

# When empty: 1, or 2 with PostgreSQL. More than one need PostgreSQL.
replicas:

# With two replicas or more, a drain takes one at a time. One replica gets no budget.
disruptionBudget:
  enabled: true

# Where the history, usage, incidents and tasks are kept: on a volume, unless you name a PostgreSQL database.
database:
  # SQLite, for one replica. An upgrade stops the old Pod before it starts the new one.
  # The chart makes a PersistentVolumeClaim, which uninstalling leaves in place.
  volume:
    # When empty: 10Gi, which holds a large fleet's database and its backups. A claim that exists never shrinks.
    size: ""
    # These two are for CKS's network storage. An empty class is the cluster's default. A claim that exists keeps both.
    storageClassName: shared-vast
    accessMode: ReadWriteMany
    # A claim of your own, instead.
    existingClaim: ""
  # For any number of replicas.
  postgres:
    # A Secret in the release's namespace, whose key holds a URL such as postgres://USER:PASSWORD@HOST/DATABASE.
    secretName: ""
    key: url

# Pooldeck's settings file; docs/settings.md describes each field. It needs publicUrl, one of oidc and trustedProxy,
# and one of roles and rbac. The chart fills in the addresses, the namespace and the paths of the secrets.
settings: {}

# The review as an admission webhook, for changes that do not come through Pooldeck; see docs/guard.md.
# It only warns, unless settings.guard.mode is protect or enforce.
guard:
  enabled: true
  # A cert-manager issuer for its certificate. Without a name, Pooldeck makes and renews its own.
  issuer:
    name: ""
    kind: Issuer

# A Secret in the release's namespace, mounted at /etc/pooldeck/secrets.
# oidc reads its keys client-secret and session-key; trustedProxy reads proxy-secret.
secretName: pooldeck

# With settings.rbac: the users who act under their own names, without the prefix. Everyone else acts under one shared
# name, so that only roles bound to their groups count.
impersonatedUsers: []

# Its host and path are those of settings.publicUrl.
ingress:
  enabled: true
  className: ""
  annotations: {}
  tlsSecretName: ""

# For the Prometheus Operator. Give the labels that your Prometheus selects by, such as {release: prometheus}.
serviceMonitor:
  enabled: false
  labels: {}
# The rules of alerts.yaml.
prometheusRule:
  enabled: false
  labels: {}

# For a cluster that a Pooldeck in another one manages: installs only a ServiceAccount, its permissions and its token.
accessOnly: false

resources:
  requests: {cpu: 100m, memory: 192Mi}
  limits: {memory: 512Mi}

podAnnotations: {}
nodeSelector: {}
# CKS taints its CPU Nodes. A console should not hold a GPU Node active.
tolerations:
  - {key: is_cpu_compute, operator: Exists, effect: NoSchedule}

{{- $settings := .Values.settings }}
{{- if not (or $settings.roles $settings.rbac) }}{{ fail "Set settings.roles or settings.rbac." }}{{ end }}
{{- $global := printf "%s-%s" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "pooldeck.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $global | quote }}
  labels: {{- include "pooldeck.labels" . | nindent 4 }}
rules:
  - {apiGroups: [compute.coreweave.com], resources: [nodepools], verbs: [list, watch]}
  - {apiGroups: [""], resources: [nodes, pods, events, namespaces], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch]}
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads, localqueues, clusterqueues, resourceflavors]
    verbs: [list, watch]
  - {apiGroups: [sunk.coreweave.com], resources: [sunkclusters], verbs: [list]}
  {{- $isGuarded := ne (toString (.Values.guard).enabled) "false" }}
  {{- if or $settings.rbac $isGuarded }}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  {{- end }}
  {{- if $isGuarded }}
  - {apiGroups: [compute.coreweave.com], resources: [nodepools], verbs: [get]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get]
  {{- if not $settings.readOnly }}
  # For the dry run that shows whether the guard answers.
  - apiGroups: [compute.coreweave.com]
    resources: [nodepools]
    resourceNames: [pooldeck-guard-probe]
    verbs: [create, patch]
  {{- end }}
  {{- end }}
  {{- with include "pooldeck.guard" . }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [{{ . | quote }}]
    verbs: [get, patch]
  {{- end }}
  {{- if and $settings.rbac $settings.schedules (not $settings.readOnly) }}
  # A schedule acts for no user. It sets targets, and cordons the idle Nodes that it gives up.
  - {apiGroups: [compute.coreweave.com], resources: [nodepools], verbs: [get, patch]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  {{- end }}
  {{- if $settings.rbac }}
  {{- $prefix := $settings.rbac.prefix | default "" }}
  {{- if or (hasPrefix "system:" $prefix) (hasPrefix $prefix "system:") }}
  {{- fail "settings.rbac.prefix must not be empty or lead to a system: name. Use \"pooldeck:\"." }}
  {{- end }}
  - apiGroups: [""]
    resources: [users]
    verbs: [impersonate]
    resourceNames:
      # Everyone who is not listed acts under this name, with their own as an extra.
      - unlisted@pooldeck.invalid
      {{- range include "pooldeck.listedUsers" . | fromJsonArray }}
      - {{ print $prefix . | quote }}
      {{- end }}
  - {apiGroups: [authentication.k8s.io], resources: [userextras/pooldeck.dev/user], verbs: [impersonate]}
  {{- /* A rule without names would allow every group, system:masters too. */}}
  {{- with $settings.rbac.groups }}
  - apiGroups: [""]
    resources: [groups]
    verbs: [impersonate]
    resourceNames:
      {{- range . }}
      - {{ print $prefix . | quote }}
      {{- end }}
  {{- end }}
  {{- else }}
  - {apiGroups: [compute.coreweave.com], resources: [nodepools], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list]}
  {{- if not $settings.readOnly }}
  - {apiGroups: [compute.coreweave.com], resources: [nodepools], verbs: [create, patch, delete]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $global | quote }}
  labels: {{- include "pooldeck.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $global | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
{{- if not .Values.accessOnly }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "pooldeck.metadata" . | nindent 2 }}
rules:
  # To import the history that an earlier release kept there.
  - {apiGroups: [""], resources: [configmaps], verbs: [list]}
  {{- if include "pooldeck.guard" . }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ print .Release.Name "-guard" | quote }}]
    verbs: [get, patch]
  {{- end }}
  {{- if $settings.oidc }}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, create, patch, delete]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "pooldeck.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}

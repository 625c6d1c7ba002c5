{{- with $name := include "pooldeck.guard" . }}
{{- $objects := $.Files.Get "guard.yaml" | fromYaml }}
{{- $secret := print $.Release.Name "-guard" }}
{{- $certificate := print $secret "-tls" }}
{{- $issuer := include "pooldeck.issuer" $ }}
{{- /* Pooldeck adds the path, which is secret, and its own caBundle. So every rendering is the same. */}}
{{- $service := dict "namespace" $.Release.Namespace "name" $.Release.Name "port" 8443 }}
{{- $_ := set (first $objects.webhook.webhooks) "clientConfig" (dict "service" $service) }}
{{- toYaml $objects.webhook }}
metadata:
  name: {{ $name | quote }}
  labels: {{- include "pooldeck.guardLabels" $ | nindent 4 }}
  {{- if $issuer }}
  annotations: {cert-manager.io/inject-ca-from: {{ printf "%s/%s" $.Release.Namespace $certificate | quote }}}
  {{- end }}
---
# Pooldeck fills it with the keys that its replicas share.
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "pooldeck.guardLabels" $ | nindent 4 }}
{{- if $issuer }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $certificate | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "pooldeck.guardLabels" $ | nindent 4 }}
spec:
  secretName: {{ $certificate | quote }}
  issuerRef: {name: {{ $issuer | quote }}, kind: {{ $.Values.guard.issuer.kind | default "Issuer" | quote }}}
  dnsNames:
    - {{ printf "%s.%s.svc" $.Release.Name $.Release.Namespace | quote }}
    {{- with ($.Values.settings.guard).url }}
    - {{ (urlParse .).hostname | quote }}
    {{- end }}
{{- end }}
{{- $pools := include "pooldeck.guardedPools" $ }}
{{- if ne $pools "[]" }}
{{- $given := $.Values.settings.guard }}
{{- $exempt := ternary $given.exempt $objects.exempt (hasKey $given "exempt") }}
{{- $lists := list (dict "name" "protected" "expression" $pools) (dict "name" "exempt" "expression" (toJson $exempt)) }}
{{- $_ := set $objects.policy.spec "variables" (concat $lists $objects.policy.spec.variables) }}
{{- $_ := set $objects.binding.spec "policyName" $name }}
{{- range list $objects.policy $objects.binding }}
---
{{ toYaml . }}
metadata:
  name: {{ $name | quote }}
  labels: {{- include "pooldeck.guardLabels" $ | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}

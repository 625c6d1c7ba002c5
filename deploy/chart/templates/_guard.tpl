{{/* The name of the guard's objects; empty where there is none. It is on after `--reuse-values` too. */}}
{{- define "pooldeck.guard" -}}
{{- if .Values.accessOnly }}
{{- else if ne (toString (.Values.guard).enabled) "false" }}{{ .Release.Namespace }}-{{ .Release.Name }}-guard
{{- end }}
{{- end }}

{{- define "pooldeck.issuer" -}}
{{- if include "pooldeck.guard" . }}{{ include "pooldeck.text" ((.Values.guard).issuer).name }}{{ end }}
{{- end }}

{{- define "pooldeck.guardLabels" -}}
{{ include "pooldeck.labels" . }}
app.kubernetes.io/component: guard
{{- end }}

{{/* The admission policy's pools, as a JSON list. Pooldeck works out the same, and says if the two differ. */}}
{{- define "pooldeck.guardedPools" -}}
{{- $settings := include "pooldeck.settings" . | fromYaml }}
{{- $home := first $settings.clusters }}
{{- $pools := list }}
{{- if has $settings.guard.mode (list "protect" "enforce") }}
{{- range $settings.protectedPools | default list | join "," | splitList "," }}
{{- $pool := regexReplaceAll " */ *" (trim .) "/" | trimPrefix (print ($home.name | default $home.context) "/") }}
{{- if and $pool (not (contains "/" $pool)) (ne $pool "cpu-control-plane") }}{{ $pools = append $pools $pool }}{{ end }}
{{- end }}
{{- end }}
{{- $pools | uniq | sortAlpha | toJson }}
{{- end }}

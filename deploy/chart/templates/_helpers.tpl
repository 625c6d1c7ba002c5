{{- define "pooldeck.labels" -}}
app.kubernetes.io/name: pooldeck
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "pooldeck.metadata" -}}
name: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "pooldeck.labels" . | nindent 2 }}
{{- end }}

{{/*
A name or a tag as it was typed. Helm reads digits as a float, and would print 20261225 as 2.0261225e+07.
*/}}
{{- define "pooldeck.text" -}}
{{- if kindIs "invalid" . }}
{{- else if not (kindIs "float64" .) }}{{ . }}
{{- else if ge . 9007199254740992.0 }}
{{- fail (printf "A name or tag was read as the number %v, and digits were lost. Put it in quotes." .) }}
{{- else if eq (floor .) . }}{{ printf "%.0f" . }}
{{- else }}{{ . }}
{{- end }}
{{- end }}

{{/*
Refuses an amount of bytes that lacks its unit. Kubernetes takes 10 for ten bytes, and 512m for half of one.
It takes a list of the value's name and the value.
*/}}
{{- define "pooldeck.checkBytes" -}}
{{- $text := toString (last .) }}
{{- $isFew := and (gt (float64 $text) 0.0) (lt (float64 $text) 1048576.0) }}
{{- if or $isFew (regexMatch "[num]$" $text) }}
{{- $cause := printf "%s is %s, which Kubernetes counts in bytes, or parts of one." (first .) $text }}
{{- fail (print $cause " Give it a unit, as in 512Mi or 10Gi.") }}
{{- end }}
{{- end }}

{{- define "pooldeck.resources" -}}
{{- range $side, $amounts := .Values.resources }}
{{- range $resource, $amount := $amounts }}
{{- $name := printf "resources.%s.%s" $side $resource }}
{{- if eq $resource "cpu" }}
{{- if or (ge (float64 $amount) 100.0) (regexMatch "[kKMGTPE]i?$" (toString $amount)) }}
{{- fail (printf "%s is %v, which Kubernetes counts in whole cores. For thousandths, write 500m." $name $amount) }}
{{- end }}
{{- else if not (contains "/" $resource) }}{{ include "pooldeck.checkBytes" (list $name $amount) }}
{{- end }}
{{- end }}
{{- end }}
{{- toJson .Values.resources }}
{{- end }}

{{/* The users who act under their own names, without the prefix, as a JSON list. */}}
{{- define "pooldeck.listedUsers" -}}
{{- if hasKey .Values.settings.rbac "users" }}
{{- fail "Give those users as impersonatedUsers, from which the chart sets settings.rbac.users." }}
{{- end }}
{{- $users := list }}
{{- range .Values.impersonatedUsers }}{{ $users = append $users (include "pooldeck.text" .) }}{{ end }}
{{- toJson $users }}
{{- end }}

{{- define "pooldeck.settings" -}}
{{- $given := .Values.settings }}
{{- $_ := required "Set settings.publicUrl, the address that browsers use." $given.publicUrl }}
{{- if not (or $given.oidc $given.trustedProxy) }}{{ fail "Set settings.oidc or settings.trustedProxy." }}{{ end }}
{{- if not (or $given.roles $given.rbac) }}{{ fail "Set settings.roles or settings.rbac." }}{{ end }}
{{- /* Helm has read 250.000 as 250 by now. No Node costs so little, so no such cap is meant. */}}
{{- range $role, $cap := ($given.limits).monthlyIncrease }}
{{- if and (gt (float64 $cap) 0.0) (lt (float64 $cap) 1000.0) }}
{{- $cause := printf "settings.limits.monthlyIncrease.%s was read as $%v a month, which buys no Node." $role $cap }}
{{- fail (print $cause " Write thousands without a point, as in 250000, or write 0 to allow no growth.") }}
{{- end }}
{{- end }}
{{- $secrets := "/etc/pooldeck/secrets" }}
{{- $defaults := dict "version" 1 "logFormat" "json" "trustForwardedFor" .Values.ingress.enabled }}
{{- $_ := set $defaults "clusters" (list (dict "name" "cks" "inCluster" true)) }}
{{- if $given.oidc }}
{{- $oidc := dict "clientSecretFile" (print $secrets "/client-secret") }}
{{- $_ := set $oidc "sessionKeyFile" (print $secrets "/session-key") }}
{{- $_ := set $defaults "oidc" $oidc }}
{{- else }}
{{- $_ := set $defaults "trustedProxy" (dict "secretFile" (print $secrets "/proxy-secret")) }}
{{- end }}
{{- $fixed := dict "listen" "0.0.0.0:7665" "metricsListen" "0.0.0.0:7666" "namespace" .Release.Namespace }}
{{- if ((.Values.database).postgres).secretName }}
{{- $_ := set $fixed "database" (dict "urlFile" "/etc/pooldeck/database/url") }}
{{- end }}
{{- if include "pooldeck.claim" . }}
{{- $_ := set $fixed "dataDir" "/var/lib/pooldeck" }}
{{- $_ := set $fixed "exclusiveDataDir" true }}
{{- /* No other Pod can take the requests, so waiting for that would only lengthen the gap. */}}
{{- $_ := set $defaults "drainSeconds" 0 }}
{{- end }}
{{- with include "pooldeck.guard" . }}
{{- $_ := set $fixed "guard" (dict "listen" "0.0.0.0:8443" "name" . "service" $.Release.Name) }}
{{- end }}
{{- if include "pooldeck.issuer" . }}
{{- $tls := "/etc/pooldeck/guard" }}
{{- $_ := merge $fixed.guard (dict "certFile" (print $tls "/tls.crt") "keyFile" (print $tls "/tls.key")) }}
{{- end }}
{{- $settings := mergeOverwrite $defaults (deepCopy $given) $fixed }}
{{- /* Turning it off must always work, whatever else the values say. */}}
{{- if not $fixed.guard }}{{ $_ := unset $settings "guard" }}{{ end }}
{{- with $settings.rbac }}{{ $_ := set . "users" (include "pooldeck.listedUsers" $ | fromJsonArray) }}{{ end }}
{{- toYaml $settings }}
{{- end }}

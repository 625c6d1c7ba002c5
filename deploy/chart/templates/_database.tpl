{{/*
Values are read through parentheses and given their defaults here too, because `helm upgrade --reuse-values` puts an
earlier release's values.yaml in the place of this one's.
*/}}

{{- define "pooldeck.hasPostgres" -}}
{{- if or ((.Values.database).postgres).secretName (.Values.settings.database).urlFile }}true{{ end }}
{{- end }}

{{/* database.volume, without what were only an earlier release's defaults. That release had no accessMode. */}}
{{- define "pooldeck.volume" -}}
{{- $volume := deepCopy ((.Values.database).volume | default dict) }}
{{- if not (hasKey $volume "accessMode") }}
{{- if not $volume.enabled }}{{ $_ := unset $volume "enabled" }}{{ end }}
{{- if eq (toString $volume.size) "1Gi" }}{{ $_ := unset $volume "size" }}{{ end }}
{{- $_ := set $volume "storageClassName" ($volume.storageClassName | default "shared-vast") }}
{{- end }}
{{- toYaml $volume }}
{{- end }}

{{/* The name of the claim that holds the SQLite file; empty where there is none. */}}
{{- define "pooldeck.claim" -}}
{{- $volume := include "pooldeck.volume" . | fromYaml }}
{{- if .Values.accessOnly }}
{{- else if include "pooldeck.hasPostgres" . }}
{{- if or $volume.enabled $volume.existingClaim }}
{{- fail "Pooldeck uses one database. Set database.volume or PostgreSQL, not both." }}
{{- end }}
{{- else if $volume.existingClaim }}{{ include "pooldeck.text" $volume.existingClaim }}
{{- else if eq (toString $volume.enabled) "false" }}
{{- $cause := "Without a database, Pooldeck would lose its history and its tasks at each restart." }}
{{- fail (print $cause " Take database.volume.enabled out of your values, or set database.postgres.secretName.") }}
{{- else }}{{ .Release.Name }}
{{- end }}
{{- end }}

{{/*
Kubernetes refuses any change of a claim but growth, and that only where its class allows. So a claim that exists keeps
its mode and its class, and unless a size is given, only the 1Gi that earlier releases asked for is raised.
*/}}
{{- define "pooldeck.claimSpec" -}}
{{- $volume := include "pooldeck.volume" . | fromYaml }}
{{- include "pooldeck.checkBytes" (list "database.volume.size" $volume.size) }}
{{- $modes := list ($volume.accessMode | default "ReadWriteMany") }}
{{- $class := $volume.storageClassName }}
{{- $size := "10Gi" }}
{{- with lookup "v1" "PersistentVolumeClaim" .Release.Namespace .Release.Name }}
{{- $modes = .spec.accessModes }}
{{- $class = .spec.storageClassName }}
{{- $grows := and $class (eq .status.phase "Bound") (eq .spec.resources.requests.storage "1Gi") }}
{{- if not (and $grows (lookup "storage.k8s.io/v1" "StorageClass" "" $class).allowVolumeExpansion) }}
{{- $size = .spec.resources.requests.storage }}
{{- end }}
{{- end -}}
accessModes: {{ toJson $modes }}
{{- with $class }}
storageClassName: {{ . | quote }}
{{- end }}
resources:
  requests: {storage: {{ $volume.size | default $size | quote }}}
{{- end }}

{{- define "pooldeck.replicas" -}}
{{- $hasVolume := ne (include "pooldeck.claim" .) "" }}
{{- if kindIs "invalid" .Values.replicas }}{{ ternary 1 2 $hasVolume }}
{{- else if and $hasVolume (gt (int .Values.replicas) 1) }}
{{- $cause := printf "replicas is %v, and several replicas need PostgreSQL." .Values.replicas }}
{{- fail (print $cause " Set database.postgres.secretName, or add --set replicas=1 to run on a volume.") }}
{{- else }}{{ .Values.replicas }}
{{- end }}
{{- end }}

{{/*
The strategy for a volume, on which a second Pod refuses to start.
Server-side apply cannot switch to Recreate while the API server's own defaults for rollingUpdate are there. So the
upgrade that adds the volume takes those fields over, with no surge, and the next one can remove them.
*/}}
{{- define "pooldeck.oneAtATime" -}}
{{- $live := lookup "apps/v1" "Deployment" .Release.Namespace .Release.Name }}
{{- if dig "spec" "strategy" "rollingUpdate" "maxSurge" 0 $live -}}
type: RollingUpdate
rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
{{- else -}}
type: Recreate
{{- end }}
{{- end }}

{{- if not .Values.accessOnly }}
{{- $scheme := ternary "HTTPS" "HTTP" (hasKey .Values.settings "tls") }}
{{- $repository := required "Set image.repository to where you pushed the image." .Values.image.repository }}
{{- $tag := include "pooldeck.text" .Values.image.tag | default .Chart.AppVersion }}
{{- $claim := include "pooldeck.claim" . }}
{{- $postgres := (.Values.database).postgres | default dict }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "pooldeck.metadata" . | nindent 2 }}
spec:
  replicas: {{ include "pooldeck.replicas" . }}
  {{- if $claim }}
  strategy: {{- include "pooldeck.oneAtATime" . | nindent 4 }}
  {{- else }}
  # An old Pod goes only once a new one has been ready for long enough that every balancer knows of it.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  minReadySeconds: 10
  {{- end }}
  selector:
    matchLabels: {{- include "pooldeck.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "pooldeck.labels" . | nindent 8 }}
        # Without it, a safe reboot of the Node would wait for this Pod for ever. With it, CKS gives the grace period.
        qos.coreweave.com/graceful-interruptible: "true"
      annotations:
        checksum/settings: {{ include "pooldeck.settings" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      # A Service named pooldeck would otherwise set POOLDECK_ variables.
      enableServiceLinks: false
      # Time to drain, then for the writes in flight to end, and for their outcomes to be stored.
      terminationGracePeriodSeconds: {{ add 50 (int (.Values.settings.drainSeconds | default 10)) }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      {{- if not (hasKey (.Values.nodeSelector | default dict) "kubernetes.io/arch") }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: kubernetes.io/arch
                    operator: In
                    values: {{ .Values.image.architectures | default (list "amd64") | toJson }}
      {{- end }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "pooldeck.labels" . | nindent 14 }}
      containers:
        - name: pooldeck
          image: {{ printf "%s:%s" $repository $tag | quote }}
          args: [serve, --settings, /etc/pooldeck/config/settings.yaml]
          {{- if $claim }}
          # A large sort spills into a file, for which /tmp is too small.
          env: [{name: SQLITE_TMPDIR, value: /var/lib/pooldeck}]
          {{- end }}
          ports:
            - {name: http, containerPort: 7665}
            - {name: metrics, containerPort: 7666}
            {{- if include "pooldeck.guard" . }}
            - {name: guard, containerPort: 8443}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 3
          resources: {{ include "pooldeck.resources" . }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/pooldeck/config, readOnly: true}
            - {name: secrets, mountPath: /etc/pooldeck/secrets, readOnly: true}
            - {name: scratch, mountPath: /tmp}
            {{- if include "pooldeck.issuer" . }}
            - {name: guard, mountPath: /etc/pooldeck/guard, readOnly: true}
            {{- end }}
            {{- if $claim }}
            - {name: data, mountPath: /var/lib/pooldeck}
            {{- else if $postgres.secretName }}
            - {name: database, mountPath: /etc/pooldeck/database, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ .Release.Name | quote }}}}
        - name: secrets
          secret: {secretName: {{ include "pooldeck.text" .Values.secretName | quote }}, defaultMode: 0440}
        # cwic's temporary kubeconfig never reaches a disk.
        - {name: scratch, emptyDir: {medium: Memory, sizeLimit: 16Mi}}
        {{- if include "pooldeck.issuer" . }}
        - {name: guard, secret: {secretName: {{ print .Release.Name "-guard-tls" | quote }}, defaultMode: 0440}}
        {{- end }}
        {{- if $claim }}
        - {name: data, persistentVolumeClaim: {claimName: {{ $claim | quote }}}}
        {{- else if $postgres.secretName }}
        # A file and not a variable, which cwic would inherit.
        - name: database
          secret:
            secretName: {{ include "pooldeck.text" $postgres.secretName | quote }}
            items: [{key: {{ $postgres.key | default "url" | quote }}, path: url}]
            defaultMode: 0440
        {{- end }}
{{- end }}

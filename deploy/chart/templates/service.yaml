{{- if not .Values.accessOnly }}
apiVersion: v1
kind: Service
metadata: {{- include "pooldeck.metadata" . | nindent 2 }}
spec:
  selector: {{- include "pooldeck.labels" . | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
    - {name: metrics, port: 7666, targetPort: metrics}
    {{- if include "pooldeck.guard" . }}
    - {name: guard, port: 8443, targetPort: guard}
    {{- end }}
{{- end }}

{{- if not .Values.existingSecret }}
{{- $_ := required "Give secret.tenants, which holds the API keys, or existingSecret." .Values.secret.tenants }}
{{- $_ := required "Give secret.MIEN_REDIS_URL, or existingSecret." .Values.secret.MIEN_REDIS_URL }}
{{- if .Values.monitoring.enabled }}
{{- $_ := required "Monitoring needs secret.MIEN_METRICS_KEY." .Values.secret.MIEN_METRICS_KEY }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "mien.name" . }}
  labels: {{- include "mien.labels" . | nindent 4 }}
data:
  {{- range $key, $value := .Values.secret }}
  {{- if $value }}
  {{ $key }}: {{ b64enc $value | quote }}
  {{- end }}
  {{- end }}
{{- else if values .Values.secret | compact }}
{{- fail "Give existingSecret or secret, not both." }}
{{- end }}

{{- if .Values.monitoring.enabled }}
{{- $labels := merge (include "mien.labels" . | fromYaml) .Values.monitoring.labels }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "mien.name" . }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {{- include "mien.labels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      # The autoscaler's rate needs several samples a minute.
      interval: 15s
      authorization:
        credentials: { name: {{ include "mien.secretName" . | quote }}, key: MIEN_METRICS_KEY }
      relabelings:
        - { targetLabel: job, replacement: {{ include "mien.scrapeJob" . }} }
        - { targetLabel: component, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component] }
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "mien.name" . }}
  labels: {{ toJson $labels }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "mien.name" . }}-dashboard
  labels:
    {{- include "mien.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  mien.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}

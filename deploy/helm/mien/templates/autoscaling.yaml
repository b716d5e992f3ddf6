{{- define "mien.trigger" }}
- type: prometheus
  name: {{ .name }}
  metadata:
    serverAddress: {{ required "Autoscaling needs autoscaling.prometheusUrl." .url | quote }}
    query: {{ quote .query }}
    threshold: {{ quote .each }}
    # Missing series are a fault of the monitoring, and no reason to remove workers.
    ignoreNullValues: "false"
{{- end }}

{{- with .Values.autoscaling }}
{{- if .enabled }}
{{- if not $.Values.monitoring.enabled }}
{{- fail "Autoscaling needs monitoring.enabled, whose series it reads." }}
{{- end }}
{{- $job := printf "job=%q" (include "mien.scrapeJob" $) }}
{{- $busy := printf `sum(rate(mien_busy_seconds_total{%s,component="live",work="loop"}[1m]))` $job }}
{{- /* A worker has no such series until its first stream. */}}
{{- $streams := printf `sum(mien_open_streams{%s,component="live"}) or vector(0)` $job }}
{{- /* Every worker reports the whole store's jobs, so the live ones can wake job workers from none. */}}
{{- $unfinished := printf `sum(max by (tenant) (mien_jobs_unfinished{%s}))` $job }}
{{- $triggers := dict
  "live" (list (dict "name" "busy" "query" $busy "each" .busyShare) (dict "name" "streams" "query" $streams "each" .streamsPerWorker))
  "jobs" (list (dict "name" "unfinished" "query" $unfinished "each" .jobsPerWorker))
}}
{{- range $component, $signals := $triggers }}
{{- $workers := get $.Values $component }}
{{- if gt (int $workers.replicas) (int $workers.maxReplicas) }}
{{- fail (printf "%s.maxReplicas is less than %s.replicas." $component $component) }}
{{- end }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ include "mien.name" $ }}-{{ $component }}
  labels: {{- include "mien.labels" $ | nindent 4 }}
spec:
  scaleTargetRef:
    name: {{ include "mien.name" $ }}-{{ $component }}
  minReplicaCount: {{ $workers.replicas }}
  maxReplicaCount: {{ $workers.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Each pod that goes makes its streams reconnect, or its job move.
        scaleDown:
          stabilizationWindowSeconds: 300
          policies:
            - { type: Percent, value: 25, periodSeconds: 60 }
  triggers:
    {{- range $signals }}
    {{- include "mien.trigger" (set . "url" $.Values.autoscaling.prometheusUrl) | trim | nindent 4 }}
    {{- end }}
{{- end }}
{{- end }}
{{- end }}

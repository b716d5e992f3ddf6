{{/* It holds "mien", by which an alert knows the scrape job, and begins with a letter, as a Service's must. */}}
{{- define "mien.name" -}}
{{ hasPrefix "mien" .Release.Name | ternary .Release.Name (printf "mien-%s" .Release.Name) }}
{{- end }}

{{- define "mien.labels" -}}
app.kubernetes.io/name: mien
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "mien.secretName" -}}
{{ .Values.existingSecret | default (include "mien.name" .) }}
{{- end }}

{{/* The `job` label of this release's series. */}}
{{- define "mien.scrapeJob" -}}
{{ .Release.Namespace }}/{{ include "mien.name" . }}
{{- end }}

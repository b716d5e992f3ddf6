apiVersion: v1
kind: Service
metadata:
  name: {{ include "mien.name" . }}
  labels: {{- include "mien.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "mien.labels" . | nindent 4 }}
    app.kubernetes.io/component: live
  ports:
    - { name: http, port: 8000, targetPort: http }
{{- with .Values.ingress }}
{{- if .host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "mien.name" $ }}
  labels: {{- include "mien.labels" $ | nindent 4 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote .host }}]
      {{- with .tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: {{ $.Values.env.MIEN_ROOT_PATH | default "/" | quote }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "mien.name" $ }}
                port: { name: http }
{{- end }}
{{- end }}

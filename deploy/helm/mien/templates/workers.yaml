{{- /* Time for proxies to stop sending to a pod, before it closes its port. */}}
{{- $leaveSeconds := 5 }}
{{- /* After the drain: for a running job's checkpoint, and the last webhooks. */}}
{{- $closeSeconds := 10 }}
{{- $secretKeys := list "MIEN_REDIS_URL" "MIEN_METRICS_KEY" "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
{{- $requiredKeys := list "MIEN_REDIS_URL" (.Values.monitoring.enabled | ternary "MIEN_METRICS_KEY" "") }}
{{- range $name, $_ := .Values.env }}
{{- if has (upper $name) (concat $secretKeys (list "MIEN_API_KEYS" "MIEN_TENANTS" "MIEN_JOBS" "MIEN_STORAGE_URL" "MIEN_DRAIN_S")) }}
{{- fail (printf "env.%s is a secret or the chart's own. See values.yaml for where it goes." $name) }}
{{- end }}
{{- end }}
{{- if lt (int .Values.live.replicas) 1 }}
{{- fail "live.replicas must be at least 1." }}
{{- end }}

{{- range $component, $jobs := dict "live" "off" "jobs" "only" }}
{{- $workers := get $.Values $component }}
{{- $labels := printf "%s\napp.kubernetes.io/component: %s" (include "mien.labels" $) $component }}
{{- with $ }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "mien.name" . }}-{{ $component }}
  labels: {{- $labels | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ $workers.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        # Secrets are read at the start, so a change replaces the pods.
        checksum/secret: {{ toJson .Values.secret | sha256sum | quote }}
    spec:
      terminationGracePeriodSeconds: {{ add $leaveSeconds .Values.drainSeconds $closeSeconds }}
      serviceAccountName: {{ .Values.serviceAccountName | default "default" | quote }}
      automountServiceAccountToken: false
      # A Service called mien would add variables that look like settings.
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson $workers.nodeSelector }}
      tolerations: {{ toJson $workers.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $labels | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: mien
          {{- $repository := required "Give image.repository." .Values.image.repository }}
          image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          ports:
            - { name: http, containerPort: 8000 }
          env:
            - { name: MIEN_JOBS, value: {{ quote $jobs }} }
            - { name: MIEN_STORAGE_URL, value: {{ required "Give storageUrl." .Values.storageUrl | quote }} }
            - { name: MIEN_DRAIN_S, value: {{ quote .Values.drainSeconds }} }
            # A server does not start if this file is missing or has no key, so no pod can be open to all.
            - { name: MIEN_TENANTS, value: /run/secrets/mien/tenants }
            {{- range $key := $secretKeys }}
            - name: {{ $key }}
              valueFrom:
                secretKeyRef:
                  name: {{ include "mien.secretName" $ | quote }}
                  key: {{ $key }}
                  optional: {{ not (has $key $requiredKeys) }}
            {{- end }}
            {{- range $name, $value := .Values.env }}
            {{- /* Without toJson, a large number would be written with an exponent. */}}
            - { name: {{ quote $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }} }
            {{- end }}
          # A pod that has never reached Redis takes no traffic, so a wrong address halts an update.
          startupProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          # One that loses Redis later still serves stills and videos, and a restart would not help it.
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              sleep: { seconds: {{ $leaveSeconds }} }
          resources: {{ toJson $workers.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: spool, mountPath: /tmp }
            - { name: tenants, mountPath: /run/secrets/mien, readOnly: true }
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: spool
          emptyDir: { sizeLimit: {{ quote $workers.spoolSize }} }
        - name: tenants
          secret:
            secretName: {{ include "mien.secretName" . | quote }}
            items:
              - { key: tenants, path: tenants }
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "mien.name" . }}-{{ $component }}
  labels: {{- $labels | nindent 4 }}
spec:
  # It is rounded up, so a node can always be drained.
  maxUnavailable: 25%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $labels | nindent 6 }}
{{- end }}
{{- end }}

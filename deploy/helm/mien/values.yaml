# docs/kubernetes.md is the guide to these values.

image:
  # Required. Build the Dockerfile, and push it to a registry of yours.
  repository: ""
  # Empty, it is the chart's appVersion.
  tag: ""
  pullSecrets: []

# Required: s3://bucket[/prefix], or file:///folder on a volume that every pod shares.
storageUrl: ""

# A Secret of yours, with the keys that `secret` lists. Without one, the chart makes it from `secret`.
existingSecret: ""
secret:
  # Required: the file of tenants, which holds every API key.
  tenants: ""
  # Required.
  MIEN_REDIS_URL: ""
  # Required for monitoring.
  MIEN_METRICS_KEY: ""
  # Leave these out if the service account opens the bucket.
  AWS_ACCESS_KEY_ID: ""
  AWS_SECRET_ACCESS_KEY: ""

# Variables that are not secret, for every pod, such as MIEN_MAX_STREAMS, AWS_REGION or FORWARDED_ALLOW_IPS.
env: {}

# How long work in flight may take to finish when a pod is stopped.
drainSeconds: 25

# They serve the API, and take jobs without running them.
live:
  # With autoscaling, the fewest.
  replicas: 2
  maxReplicas: 20
  # There is no limit on the processor, since throttling would hold up frames.
  resources:
    requests: { cpu: 1, memory: 1Gi }
    limits: { memory: 1Gi }
  # For uploads. A pod that outgrows it is evicted, so raise it with MIEN_MAX_VIDEOS and MIEN_MAX_VIDEO_BYTES.
  spoolSize: 32Gi
  nodeSelector: {}
  tolerations: []

# Each runs one job at a time. With autoscaling, `replicas` may be 0.
jobs:
  replicas: 1
  maxReplicas: 10
  resources:
    requests: { cpu: 1, memory: 1Gi }
    limits: { memory: 1Gi }
  spoolSize: 8Gi
  nodeSelector: {}
  tolerations: []

serviceAccountName: ""
# For every pod, such as models of your own at /models, or Redis's certificate authority.
volumes: []
volumeMounts: []

ingress:
  # Empty, there is no Ingress.
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

# A PodMonitor and alert rules for the Prometheus Operator, and a dashboard for Grafana's sidecar.
monitoring:
  enabled: false
  # Those by which your Prometheus selects monitors and rules.
  labels: {}

# It needs KEDA, and `monitoring`.
autoscaling:
  enabled: false
  prometheusUrl: ""
  # Live workers are added when either average is passed: the share of time that the event loop is busy,
  busyShare: 0.5
  # or the open streams, which are counted before their frames have made anyone busy.
  streamsPerWorker: 8
  # Job workers are added until each has this many unfinished jobs.
  jobsPerWorker: 1

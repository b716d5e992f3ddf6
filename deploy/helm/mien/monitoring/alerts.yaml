# Prometheus's alert rules. Each deployment is one scrape job, whose name holds "mien".
groups:
  - name: mien
    rules:
      - alert: MienAbsent
        expr: absent(mien_workers)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No worker reports. See whether they run, and whether Prometheus has MIEN_METRICS_KEY.

      - alert: MienReplicaDown
        expr: up{job=~".*mien.*"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

      - alert: MienStoreDown
        expr: min by (job) (mien_store_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A worker cannot write to Redis, so sessions and jobs wait. Its log has the cause.

      - alert: MienStoreNearlyFull
        expr: max by (job) (mien_store_memory_ratio) > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Redis has used over 80% of its memory. Raise maxmemory.

      - alert: MienSessionsRolledBack
        expr: sum by (job) (increase(mien_rollbacks_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Redis has lost frames that were answered. Check its persistence and replication.

      - alert: MienReplicaBusy
        expr: rate(mien_busy_seconds_total{work="loop"}[5m]) / on (job, instance) mien_workers > 0.8
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is over 80% busy, so frames wait. Add replicas."

      - alert: MienOverloaded
        expr: sum by (job, tenant) (rate(mien_errors_total{code="overloaded"}[5m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.tenant }} is being turned away. Add replicas, or raise its limits."

      - alert: MienJobsStalled
        expr: max by (job) (mien_jobs_unfinished) > 0 and sum by (job) (mien_jobs_running) == 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Jobs wait, and no worker runs one. Check the job workers and the storage.

      - alert: MienJobsFailing
        expr: >-
          sum by (job) (increase(mien_jobs_ended_total{status="failed"}[1h])) > 3
          and sum by (job) (increase(mien_jobs_ended_total{status="failed"}[1h]))
            / sum by (job) (increase(mien_jobs_ended_total[1h])) > 0.5
        labels: { severity: warning }
        annotations:
          summary: Most of the last hour's jobs failed. Each job's error has its cause.

      - alert: MienWebhooksLate
        expr: max by (job, tenant) (mien_webhook_lag_seconds) > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.tenant }}'s receiver has not taken an event for over five minutes."

      # The series begins at 1, which `increase` does not see.
      - alert: MienWebhooksDropped
        expr: >-
          sum by (job, tenant) (
            increase(mien_webhooks_total{outcome="dropped"}[15m]) > 0
            or mien_webhooks_total{outcome="dropped"} > 0 unless mien_webhooks_total offset 15m
          )
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.tenant }}'s receiver refuses events, which are lost to it."

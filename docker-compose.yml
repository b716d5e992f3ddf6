# A proxy, API replicas and Redis. See docs/deployment.md.
name: mien

x-service: &service
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "3" }

x-redis: &redis
  <<: *service
  image: redis:8.0.6-alpine
  user: redis
  networks: [store]

services:
  proxy:
    <<: *service
    image: haproxy:3.0.28
    ports: ["127.0.0.1:${MIEN_PORT:-8000}:8000"]
    environment:
      PROXY_LISTEN: 0.0.0.0:8000
      PROXY_REPLICAS: api:8000
      # Docker's own name server, which lists every running replica.
      PROXY_DNS: ${PROXY_DNS:-127.0.0.11:53}
    volumes: ["./deploy/haproxy:/usr/local/etc/haproxy:ro"]
    # When it is stopped alone, it finishes the requests in flight. They get as long as a replica gives them.
    stop_grace_period: 30s

  api:
    <<: *service
    build: .
    deploy:
      replicas: 2
    environment:
      MIEN_REDIS_URL: ${MIEN_REDIS_URL:-redis://redis:6379}
      MIEN_STORAGE_URL: ${MIEN_STORAGE_URL:-file:///storage}
      # Outside, this variable is the file's path on the host.
      MIEN_TENANTS: ${MIEN_TENANTS:+/run/secrets/tenants}
      # Replicas publish no port, and the proxy overwrites X-Forwarded-For.
      FORWARDED_ALLOW_IPS: "*"
      # Passed on from the shell or from .env.
      MIEN_API_KEYS:
      MIEN_METRICS_KEY:
      # The watch service calls the proxy by this name.
      MIEN_ALLOWED_HOSTS: proxy,${MIEN_ALLOWED_HOSTS:-}
      MIEN_ALLOWED_ORIGINS:
      MIEN_ROOT_PATH:
      MIEN_LOG_LEVEL:
      MIEN_JOBS:
      MIEN_JOB_TTL_S:
      MIEN_LEASE_S:
      MIEN_MAX_IMAGE_BYTES:
      MIEN_MAX_PIXELS:
      MIEN_MAX_VIDEO_BYTES:
      MIEN_MAX_VIDEO_SECONDS:
      MIEN_MAX_VIDEO_FRAMES:
      MIEN_MAX_FACES:
      MIEN_MAX_RECORDED_FRAMES:
      MIEN_MAX_SESSIONS:
      MIEN_MAX_JOBS:
      MIEN_MAX_STREAMS:
      MIEN_MAX_TOKEN_STREAMS:
      MIEN_MAX_VIDEOS:
      MIEN_MAX_QUEUE:
      MIEN_MAX_BUFFERED_BYTES:
      MIEN_MAX_DECODING_BYTES:
      MIEN_STALL_TIMEOUT_S:
      MIEN_THREADS:
      MIEN_DRAIN_S:
      # For a MIEN_STORAGE_URL that names a bucket.
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
      AWS_REGION:
      AWS_ENDPOINT_URL:
      AWS_ALLOW_HTTP:
    secrets: [tenants]
    volumes:
      - ./models:/models:ro
      - storage:/storage
      # Uploads and running jobs' videos are spooled here. They are too large for a tmpfs.
      - /tmp
    networks: [default, store]
    # Keep this 10 s longer than MIEN_DRAIN_S, for a running job's checkpoint and the last webhooks.
    stop_grace_period: 35s
    # Raise it by as much as you raise MIEN_MAX_DECODING_BYTES and MIEN_MAX_BUFFERED_BYTES.
    mem_limit: ${API_MEMORY:-1g}
    depends_on:
      redis: { condition: service_healthy }
      # Compose stops a service before those it depends on, and replicas can drain only through a live proxy.
      proxy: { condition: service_started }

  redis:
    <<: *redis
    command: [redis-server, /etc/redis.conf, --maxmemory, "${REDIS_MAXMEMORY:-1gb}"]
    volumes: ["./deploy/redis.conf:/etc/redis.conf:ro", "sessions:/data"]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
      start_period: 60s

  # A deleted session stays in the append-only file until that is rewritten, which a quiet Redis never does.
  redis-rewrite:
    <<: *redis
    command: [redis-cli, -h, redis, -r, "-1", -i, "1800", bgrewriteaof]
    init: true
    depends_on:
      redis: { condition: service_healthy }

  # Optional: docker compose --profile watch up. See docs/watch.md.
  watch:
    <<: *service
    build: .
    profiles: [watch]
    command: [watch, --json, --server, "http://proxy:8000"]
    environment:
      # Passed on from the shell or from .env.
      MIEN_WATCH_SOURCES:
      MIEN_WEBHOOK_URL:
      MIEN_WEBHOOK_SECRET:
      MIEN_API_KEY:
    # The image's check asks a server, and this is none.
    healthcheck: { disable: true }
    stop_grace_period: 30s
    depends_on:
      api: { condition: service_healthy }

networks:
  store:
    internal: true

volumes:
  sessions:
  storage:

secrets:
  tenants:
    file: ${MIEN_TENANTS:-/dev/null}

# Put two passwords of letters and digits into .env, then `docker compose up --detach`:
#   printf 'POSTGRES_PASSWORD=%s\nREDIS_PASSWORD=%s\n' $(openssl rand -hex 24) $(openssl rand -hex 24) > .env
# docs/operating.md has the rest.

x-nodegauge: &nodegauge
  # `migrate` alone builds it: several builds of one tag at once can fail.
  image: nodegauge
  pull_policy: never
  user: "10001"
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    NODEGAUGE_DATABASE_URL: postgresql://nodegauge:${POSTGRES_PASSWORD:?put a password in .env}@postgres:5432/nodegauge
    NODEGAUGE_BROKER_URL: redis://:${REDIS_PASSWORD:?put a password in .env}@redis:6379/0
    # Those without a value are passed on from .env, if it has them.
    NODEGAUGE_PUBLIC_URL: ${NODEGAUGE_PUBLIC_URL:-http://localhost:8050}
    NODEGAUGE_PUBLIC_READ:
    NODEGAUGE_KEEP_UPLOADS:
    NODEGAUGE_RATE_LIMIT:
    NODEGAUGE_SMTP_URL:
    NODEGAUGE_MAIL_FROM:
    NODEGAUGE_OIDC_ISSUER:
    NODEGAUGE_OIDC_CLIENT_ID:
    NODEGAUGE_OIDC_CLIENT_SECRET:
    NODEGAUGE_OIDC_ROLES:
    NODEGAUGE_OIDC_GROUPS_CLAIM:
    NODEGAUGE_OIDC_SCOPES:
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-often: &often {interval: 10s, timeout: 10s, retries: 6, start_period: 30s}

services:
  postgres:
    image: postgres:15-bookworm
    user: postgres
    restart: unless-stopped
    shm_size: 1gb
    command: [postgres, -c, max_connections=200, -c, shared_buffers=1GB, -c, work_mem=32MB,
              -c, random_page_cost=1.1, -c, autovacuum_vacuum_insert_scale_factor=0.02]
    environment:
      POSTGRES_USER: nodegauge
      POSTGRES_DB: nodegauge
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a password in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      <<: *often
      # Over TCP: while the image makes the database, a server answers on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, nodegauge]

  redis:
    image: redis:7.2-bookworm
    user: redis
    restart: unless-stopped
    # It only wakes workers, so it keeps nothing on disk. The password stays off the command line.
    command: [sh, -c, 'echo "requirepass $$REDISCLI_AUTH" | redis-server - --port 6379 --save ""']
    init: true
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?put a password in .env}
    healthcheck:
      <<: *often
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]

  migrate:
    <<: *nodegauge
    build: .
    pull_policy: build
    command: [nodegauge, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  # For collectors. It is apart from the dashboard so that a burst of uploads slows no page.
  api:
    <<: *nodegauge
    command: [nodegauge, serve, --host, 0.0.0.0, --port, "8051", --processes, "2", --no-dashboard]
    ports: ["${NODEGAUGE_BIND:-127.0.0.1}:8051:8051"]
    healthcheck:
      <<: *often
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8051/healthz?workers=false')"]

  dashboard:
    <<: *nodegauge
    command: [nodegauge, serve, --host, 0.0.0.0, --port, "8050"]
    ports: ["${NODEGAUGE_BIND:-127.0.0.1}:8050:8050"]
    healthcheck:
      <<: *often
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8050/healthz?workers=false')"]

  worker:
    <<: *nodegauge
    command: [nodegauge, worker]
    # A heartbeat has come from beat, through the broker and a worker, to the database.
    healthcheck: &heartbeat
      <<: *often
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://api:8051/healthz')"]

  beat:
    <<: *nodegauge
    command: [nodegauge, beat]
    healthcheck: *heartbeat

volumes:
  database:

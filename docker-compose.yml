# Needs RLWM_DOMAIN and POSTGRES_PASSWORD in a file named .env, and the volume that
# `docker volume create rlwm-backups` makes: see docs/deployment.md.

x-rlwm: &rlwm
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  environment:
    RLWM_PUBLIC_URL: https://${RLWM_DOMAIN:?set it in .env, such as lab.example.org}
    RLWM_DATABASE_URL: postgresql://rlwm@postgres/rlwm
    # Apart from the URL, so that no character of it needs escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env to a long random text}
    RLWM_LOGIN_HOURS: ${RLWM_LOGIN_HOURS:-}
    RLWM_BACKUP_EVERY_HOURS: ${RLWM_BACKUP_EVERY_HOURS:-}
    RLWM_BACKUP_KEEP_DAYS: ${RLWM_BACKUP_KEEP_DAYS:-}
    RLWM_MODELS_FOLDER: ${RLWM_MODELS_FOLDER:-}
    RLWM_POPULATION_ON_DEMAND: ${RLWM_POPULATION_ON_DEMAND:-}
    RLWM_FIT_SECONDS: ${RLWM_FIT_SECONDS:-}
    RLWM_SMTP_URL: ${RLWM_SMTP_URL:-}
    RLWM_MAIL_FROM: ${RLWM_MAIL_FROM:-}
    RLWM_NOTIFY_URLS: ${RLWM_NOTIFY_URLS:-}
    RLWM_BACKUP_RECIPIENT: ${RLWM_BACKUP_RECIPIENT:-}
    RLWM_BACKUP_REMOTE: ${RLWM_BACKUP_REMOTE:-}
    RLWM_OIDC_ISSUER: ${RLWM_OIDC_ISSUER:-}
    RLWM_OIDC_CLIENT_ID: ${RLWM_OIDC_CLIENT_ID:-}
    RLWM_OIDC_CLIENT_SECRET: ${RLWM_OIDC_CLIENT_SECRET:-}
    # Believe the proxy about who is asking. No other client can reach the web server.
    FORWARDED_ALLOW_IPS: "*"
  volumes:
    - data:/data
    - rlwm-backups:/data/backups
  depends_on:
    postgres:
      condition: service_healthy

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    # Terse, because the details of an error can quote a row.
    command: [postgres, -c, log_error_verbosity=terse, -c, max_connections=300]
    environment:
      POSTGRES_USER: rlwm
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env to a long random text}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, rlwm]
      interval: 5s
      retries: 12

  web:
    <<: *rlwm
    command: [rlwm, serve, --host, 0.0.0.0, --no-worker]
    ulimits:
      nofile: 65536
    # The health check is the image's own.

  worker:
    <<: *rlwm
    command: [rlwm, worker]
    healthcheck:
      test: [CMD, rlwm, status, --workers-only]
      interval: 60s
      timeout: 30s
      start_period: 120s

  caddy:
    image: caddy:2
    restart: unless-stopped
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE]
    environment:
      RLWM_DOMAIN: ${RLWM_DOMAIN:?set it in .env, such as lab.example.org}
      RLWM_SERVERS: web:8000
    ports:
      - "80:80"
      - "443:443"
    ulimits:
      nofile: 65536
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "443"]
      interval: 15s
    depends_on:
      web:
        condition: service_healthy

volumes:
  postgres:
  data:
  certificates:
  # External, so that `docker compose down --volumes` leaves the backups and their ledger.
  rlwm-backups:
    external: true

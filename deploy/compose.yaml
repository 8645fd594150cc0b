# This file has not been run by the project's tests or its CI. See docs/operations.md.
name: tidemark

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: tidemark
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the temporary server of a first start does not answer.
      test: pg_isready -h 127.0.0.1 -U tidemark
      interval: 2s
      retries: 30

  tidemark:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    init: true
    stop_grace_period: 30s
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      DATABASE_URL: postgres://tidemark@postgres/tidemark
      # Outside the URL, where some characters would need escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in deploy/.env}
      TIDEMARK_METRICS_KEY: ${TIDEMARK_METRICS_KEY:-}
      TIDEMARK_TRUSTED_PROXY: ${TIDEMARK_TRUSTED_PROXY:-}
    ports:
      # Put a proxy with TLS in front of this.
      - 127.0.0.1:4000:4000

volumes:
  postgres:

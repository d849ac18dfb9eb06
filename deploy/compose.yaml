# docker compose -f deploy/compose.yaml up
# docker compose -f deploy/compose.yaml exec place place token    # for http://127.0.0.1:8084/console
#
# The database and the broker publish no port, so their password guards nothing outside this project's network.
name: place

services:
  place:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      DATABASE_URL: postgres://place:${SERVICES_PASSWORD:-place}@postgres/place
      AMQP_URL: amqp://place:${SERVICES_PASSWORD:-place}@rabbitmq/%2f
      PLACE_GUIDE__ENABLED: "true"
    ports:
      - 127.0.0.1:8084:8084
    depends_on:
      postgres:
        condition: service_healthy
      rabbitmq:
        condition: service_started
    restart: unless-stopped
    stop_grace_period: 130s

  postgres:
    # PostGIS's own image has no build for arm64.
    build:
      dockerfile_inline: |
        FROM postgres:17-bookworm
        RUN apt-get update && apt-get install -y --no-install-recommends postgresql-17-postgis-3
    command: postgres -c shared_buffers=512MB -c max_wal_size=4GB
    environment:
      POSTGRES_USER: place
      POSTGRES_PASSWORD: ${SERVICES_PASSWORD:-place}
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U place
      interval: 2s
      retries: 60
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped

  rabbitmq:
    image: rabbitmq:4
    # Its data is filed under its host name.
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: place
      RABBITMQ_DEFAULT_PASS: ${SERVICES_PASSWORD:-place}
    volumes:
      - rabbitmq:/var/lib/rabbitmq
    restart: unless-stopped

volumes:
  postgres:
  rabbitmq:

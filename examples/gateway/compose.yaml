# Two replicas on PostgreSQL, behind nginx, at http://127.0.0.1:8080/mcp/NAME.
#
#   mcptack pin --config config/mcp.json --lock config/mcp.lock    # after putting your own servers in mcp.json
#   export POSTGRES_PASSWORD=... TRACKER_TOKEN=...
#   docker compose up --detach
#   docker compose exec gateway-a mcptack gateway key add alice --team support
#   docker compose exec gateway-a mcptack decide --terminal
#
# Give nginx a certificate before publishing its port beyond loopback.

x-gateway: &gateway
  build:
    context: ../..
    dockerfile: examples/gateway/Dockerfile
  command: >-
    gateway serve --config mcp.json --lock mcp.lock --listen :8080 --allow-plain-http --metrics-listen :9090
    --rate 50 --max-request-size 4MiB
  environment:
    MCPTACK_DATABASE: postgres://mcptack@database/mcptack
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    TRACKER_TOKEN: ${TRACKER_TOKEN:-}
  volumes:
    - ./config:/etc/mcptack:ro
    # Shared, so that either replica stores what the other left in its spool.
    - home:/var/lib/mcptack
  init: true # reaps what local servers leave behind
  restart: unless-stopped
  stop_grace_period: 40s
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/readyz"]
    interval: 5s
  depends_on:
    database:
      condition: service_healthy

services:
  gateway-a: *gateway
  gateway-b: *gateway

  database:
    image: postgres:15
    environment:
      POSTGRES_USER: mcptack
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, mcptack]
      interval: 2s

  balancer:
    image: nginx:1.28-alpine
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
    restart: unless-stopped
    depends_on: [gateway-a, gateway-b]

volumes:
  database:
  home:

# A server, workers and Redis. Their variables are in deploy/.env. See docs/operate/production.md.
name: coppice

x-coppice: &coppice
  build:
    context: ..
    args:
      HARNESSES: ${HARNESSES:-@anthropic-ai/claude-code}
      PACKAGES: ${PACKAGES:-}
  env_file: .env
  environment:
    REDIS_URL: redis://:${REDIS_PASSWORD:?put one in deploy/.env, as from openssl rand -hex 32}@redis:6379
  networks: [default, redis]
  depends_on:
    redis: { condition: service_healthy }
  restart: unless-stopped
  # Agents save their work in this time.
  stop_grace_period: 3m
  cap_drop: [ALL]

services:
  server:
    <<: *coppice
    command: [start, --no-worker]
    # For a TLS proxy on this machine.
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      # It holds the App's key, in app.env.
      - server:/var/lib/coppice
      - ./server.yml:/var/lib/coppice/server.yml:ro
    security_opt: [no-new-privileges=true]

  worker:
    <<: *coppice
    command: [worker]
    deploy:
      replicas: ${WORKERS:-2}
    volumes:
      # With no name, each replica gets a volume of its own. It holds only what can be built again.
      - /var/lib/coppice
      - ./server.yml:/var/lib/coppice/server.yml:ro
    # A worker serves no HTTP.
    healthcheck: { disable: true }
    security_opt:
      - no-new-privileges=true
      # The default filter refuses the calls with which bubblewrap makes namespaces.
      - seccomp=unconfined
      # The default profile refuses its mounts. On Ubuntu 24.04, install coppice.apparmor and set this to coppice.
      - apparmor=${APPARMOR_PROFILE:-unconfined}
      # The kernel mounts no new /proc while parts of the container's own are covered.
      - systempaths=unconfined

  redis:
    image: redis:8
    command: [redis-server, /etc/redis.conf]
    configs: [{ source: redis, target: /etc/redis.conf }]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    networks: [redis]
    volumes: ["redis:/data"]
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 5s
      start_period: 2m
    restart: unless-stopped

configs:
  redis:
    # A file, because every user of the host can read a command line.
    content: |
      appendonly yes
      appendfsync always
      maxmemory-policy noeviction
      requirepass ${REDIS_PASSWORD}

networks:
  redis: { internal: true }

volumes:
  server:
  redis:

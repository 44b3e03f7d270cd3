# Isthmus on PostgreSQL, Redis and Celery. There is no built-in password, so make two first:
#
#   (umask 077; printf 'POSTGRES_PASSWORD=%s\nREDIS_PASSWORD=%s\n' $(openssl rand -hex 24) $(openssl rand -hex 24) > .env)
#   docker compose up --detach --build    # with an NVIDIA card: docker compose --profile gpu up ...
#   docker compose --profile training up --detach --build    # adds a worker with torch, to train models
#   docker compose logs web               # shows the link that creates the first admin
name: isthmus

x-isthmus: &isthmus
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    ISTHMUS_DATABASE_URL: postgresql://isthmus:${POSTGRES_PASSWORD:?see the top of docker-compose.yml}@postgres/isthmus
    ISTHMUS_BROKER_URL: redis://:${REDIS_PASSWORD:?see the top of docker-compose.yml}@redis/0
    ISTHMUS_PUBLIC_URL: ${ISTHMUS_PUBLIC_URL:-}
    # Docker's own networks. The port is published on this machine's loopback only, for a proxy with TLS: see docs/network.md.
    ISTHMUS_TRUSTED_PROXIES: ${ISTHMUS_TRUSTED_PROXIES:-172.16.0.0/12,192.168.0.0/16}
  volumes: ["data:/data"]
  networks: [inside]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  web:
    <<: *isthmus
    command: [serve, --host, 0.0.0.0]
    env_file: .env
    ports: ["127.0.0.1:8000:8000"]
    networks: [inside, default]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *isthmus
    command: [worker, --lane, quick]

  worker-slow:
    <<: *isthmus
    command: [worker, --lane, slow]

  # Containers share the cores by these weights (1024 by default), whatever a process's own priority.
  worker-chores:
    <<: *isthmus
    command: [worker, --lane, chores, --processes, "2"]
    cpu_shares: 64

  worker-training:
    <<: *isthmus
    profiles: [training]
    build:
      context: .
      args: { EXTRAS: "[train]" }
    command: [worker, --lane, training]
    cpu_shares: 16
    networks: [inside, default] # To download pretrained weights. Fine-tuning needs none.

  worker-gpu:
    <<: *isthmus
    profiles: [gpu]
    build:
      context: .
      args: { EXTRAS: "[gpu]" }
    command: [worker, --lane, quick]
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: isthmus
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see the top of docker-compose.yml}
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [inside]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, isthmus]
      interval: 3s
      start_period: 60s

  # Redis keeps nothing on disk: the job rows are the truth, and lost messages are sent again.
  redis:
    image: redis:7.2
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?see the top of docker-compose.yml}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?see the top of docker-compose.yml}
    networks: [inside]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 3s

networks:
  inside:
    internal: true

volumes:
  data:
  postgres:

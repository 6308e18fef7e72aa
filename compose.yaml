# echo "REDIS_PASSWORD=$(openssl rand -hex 32)" >> .env
# docker compose up         on the CPU
# docker compose up cuda    on an NVIDIA GPU
# DOMAIN=robots.example.com docker compose --profile tls up -d    for the public, behind TLS
#
# Any MOTIONSERVE_* setting can stand in .env too.
name: motionserve

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-environment: &environment
  MOTIONSERVE_REDIS_URL: redis://:${REDIS_PASSWORD:?put a password of letters and digits in .env}@redis:6379/0
  # Besides addresses and localhost: the names under which other containers and Caddy reach it.
  MOTIONSERVE_ALLOWED_HOSTS: '${MOTIONSERVE_ALLOWED_HOSTS:-["cpu", "cuda", "${DOMAIN:-localhost}"]}'
  MOTIONSERVE_TRUSTED_PROXIES: '${MOTIONSERVE_TRUSTED_PROXIES:-["${PROXY_NETWORK:-10.213.77}.2"]}'

x-service: &service
  <<: *confined
  init: true
  pull_policy: build
  env_file: [{path: .env, required: false}]
  ports: ["${PUBLISH:-127.0.0.1:8000}:8000"]
  shm_size: 512m  # Ray's object store
  tmpfs: ["/tmp:mode=1777"]
  volumes: ["cache:/cache", "data:/data"]
  stop_grace_period: 30s
  networks:
    default:
    proxy: {aliases: [motionserve]}
  depends_on:
    redis: {condition: service_healthy}

services:
  cpu:
    <<: *service
    image: motionserve:cpu
    build: {context: ., target: cpu}
    environment: *environment

  cuda:
    <<: *service
    profiles: [cuda]
    image: motionserve-cuda:gpu
    build: {context: ., target: cuda}
    environment:
      <<: *environment
      MOTIONSERVE_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  redis:
    <<: *confined
    image: redis:7.4-alpine
    user: redis
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?}", --appendonly, "yes", --save, ""]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    volumes: ["sessions:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  caddy:
    <<: *confined
    profiles: [tls]
    image: caddy:2-alpine
    cap_add: [NET_BIND_SERVICE]
    environment: {DOMAIN: "${DOMAIN:-localhost}", UPSTREAM: "motionserve:8000"}
    ports: ["80:80", "443:443", "443:443/udp"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    tmpfs: [/config]
    networks:
      proxy: {ipv4_address: "${PROXY_NETWORK:-10.213.77}.2"}

networks:
  # Caddy has a fixed address here, the only one whose X-Forwarded-For is believed.
  proxy:
    ipam:
      config:
        - subnet: ${PROXY_NETWORK:-10.213.77}.0/24
          ip_range: ${PROXY_NETWORK:-10.213.77}.128/25
          gateway: ${PROXY_NETWORK:-10.213.77}.1

volumes:
  certificates:
  cache:
  data:
  sessions:

# The whole pipeline on one host. docs/operations.md says how to start and scale it.
name: streams

x-stage: &stage
  build: {context: ., dockerfile: deploy/Dockerfile}
  image: streams:0.1.0
  pull_policy: never
  restart: unless-stopped
  init: true
  stop_grace_period: 60s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9400/health', timeout=4)"]
    interval: 10s
    timeout: 5s
    start_period: 30s

x-bus: &bus
  STREAMS_KAFKA: kafka:19092
  STREAMS_METRICS_HOST: 0.0.0.0
  STREAMS_METRICS_PORT: "9400"

x-key: &key
  STREAMS_OBFUSCATION_KEY: ${STREAMS_OBFUSCATION_KEY:?put a long random text in .env}

x-database: &database
  STREAMS_DB_URL: http://clickhouse:8123/streams
  STREAMS_DB_USER: streams
  STREAMS_DB_PASSWORD: ${CLICKHOUSE_PASSWORD:?put a password in .env}

services:
  kafka:
    image: apache/kafka:4.3.2
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INSIDE://0.0.0.0:19092,HOST://0.0.0.0:9092,CONTROLLER://0.0.0.0:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092,CONTROLLER://kafka:9093
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: "4"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 14s
      start_period: 60s

  clickhouse:
    image: clickhouse/clickhouse-server:26.8.36.3
    restart: unless-stopped
    ports: ["127.0.0.1:8123:8123"]
    volumes: ["clickhouse:/var/lib/clickhouse"]
    ulimits: {nofile: 262144}
    environment:
      CLICKHOUSE_DB: streams
      CLICKHOUSE_USER: streams
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?put a password in .env}
    healthcheck:
      # By its name, since the image first runs a server on loopback alone, to create the database.
      test: [CMD, wget, -q, --spider, "http://clickhouse:8123/ping"]
      interval: 5s
      start_period: 60s

  ingest:
    <<: *stage
    command: [ingest]
    ports: ["127.0.0.1:8400:8400"]
    volumes: ["work:/work"]
    environment:
      <<: [*bus, *database, *key]
      STREAMS_WORK_DIR: /work
      STREAMS_HOST: 0.0.0.0
      STREAMS_PORT: "8400"
    depends_on: &servers
      kafka: {condition: service_healthy}
      clickhouse: {condition: service_healthy}

  processor:
    <<: *stage
    command: [process]
    environment:
      <<: [*bus, *key]
    depends_on:
      kafka: {condition: service_healthy}

  sink:
    <<: *stage
    command: [sink]
    environment:
      <<: [*bus, *database]
    depends_on: *servers

volumes:
  kafka:
  clickhouse:
  work:

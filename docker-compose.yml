# `docker compose up` runs the chest clinic twice, on Mosquitto and on Kafka, with Prometheus and
# Grafana. Nothing asks for a login, so every port is published on loopback only.
name: ebbnet

x-daemon: &daemon
  build:
    context: .
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  ebbnet-mqtt:
    <<: *daemon
    environment:
      EBBNET_BROKER_URL: mqtt://mosquitto:1883
    volumes:
      - ./deploy/ebbnet:/etc/ebbnet:ro
      - state-mqtt:/var/lib/ebbnet
    ports: ["127.0.0.1:9464:9464"]
    depends_on: [mosquitto]

  ebbnet-kafka:
    <<: *daemon
    environment:
      EBBNET_BROKER_URL: kafka://kafka:19092
    volumes:
      - ./deploy/ebbnet:/etc/ebbnet:ro
      - state-kafka:/var/lib/ebbnet
    ports: ["127.0.0.1:9465:9464"]
    depends_on: [kafka]

  mosquitto:
    image: eclipse-mosquitto:2.0.20
    restart: unless-stopped
    volumes:
      - ./deploy/mosquitto/compose.conf:/mosquitto/config/mosquitto.conf:ro
      - ./deploy/mosquitto/tuning.conf:/mosquitto/config/conf.d/tuning.conf:ro
      - mosquitto:/mosquitto/data
    ports: ["127.0.0.1:1883:1883"]

  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    ports: ["127.0.0.1:9092:9092"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]

volumes:
  state-mqtt:
  state-kafka:
  mosquitto:
  kafka:
  prometheus:

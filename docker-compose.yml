# export TAGWELL_TOKEN=$(openssl rand -hex 24)
# docker compose up
# docker compose --profile gpu up --scale model-server=0
name: tagwell

x-role: &role
  build: {context: ., dockerfile: deploy/Dockerfile, target: cpu}
  restart: unless-stopped
  init: true
  stop_grace_period: 30s
  # Each container's own /data is only a cache. They share Kafka, the store and the settings.
  volumes: [./deploy/tagwell.yaml:/data/home/tagwell.yaml:ro]
  environment:
    TAGWELL_HOST: 0.0.0.0
    # With none, the roles refuse to start.
    TAGWELL_TOKEN: ${TAGWELL_TOKEN:-}
    TAGWELL_READ_TOKEN: ${TAGWELL_READ_TOKEN:-}
    # With none, the collector generates one and keeps it in the store.
    TAGWELL_WRITE_KEY: ${TAGWELL_WRITE_KEY:-}
    HF_TOKEN: ${HF_TOKEN:-}
    TAGWELL_STORE: s3://tagwell
    TAGWELL_STORE_ENDPOINT: http://store:8333
    TAGWELL_STORE_ACCESS_KEY_ID: tagwell
    TAGWELL_STORE_SECRET_ACCESS_KEY: ${TAGWELL_TOKEN:-none}
    TAGWELL_KAFKA: kafka:19092
    TAGWELL_MODEL_SERVER_URL: http://models:8082

x-model-server: &model-server
  <<: *role
  command: [serve]
  ports: ["127.0.0.1:8082:8082"]
  networks: {default: {aliases: [models]}}

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: [kafka:/var/lib/kafka/data]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,DOCKER://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,DOCKER://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,DOCKER:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: DOCKER
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      retries: 12

  # A role that starts before it waits. The first write creates the bucket.
  store:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command:
      - server
      - -dir=/data
      # Only S3, which asks for the key, listens beyond this container.
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
    volumes: [store:/data]
    environment:
      AWS_ACCESS_KEY_ID: tagwell
      AWS_SECRET_ACCESS_KEY: ${TAGWELL_TOKEN:-none}

  worker:
    <<: *role
    command: [worker]
    deploy: {replicas: 2}
    depends_on:
      kafka: {condition: service_healthy}

  scheduler:
    <<: *role
    command: [scheduler]
    depends_on:
      kafka: {condition: service_healthy}

  collector:
    <<: *role
    command: [collector]
    ports: ["127.0.0.1:8081:8081"]
    depends_on:
      kafka: {condition: service_healthy}

  console:
    <<: *role
    command: [console]
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      kafka: {condition: service_healthy}

  destinations:
    <<: *role
    command: [destinations]
    # For the variables that the destinations name: URLs, signing secrets and S3's credentials.
    env_file: [{path: destinations.env, required: false}]
    depends_on:
      kafka: {condition: service_healthy}

  model-server: *model-server

  model-server-gpu:
    <<: *model-server
    profiles: [gpu]
    build: {context: ., dockerfile: deploy/Dockerfile, target: gpu}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    secrets: [token]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    secrets: [token]
    environment:
      # Log in as admin, with TAGWELL_TOKEN.
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/token
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/tagwell.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/tagwell.yml:ro
      - ./deploy/grafana/tagwell.json:/etc/grafana/dashboards/tagwell.json:ro

secrets:
  token: {environment: TAGWELL_TOKEN}

volumes:
  kafka:
  prometheus:
  store:

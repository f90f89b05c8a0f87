# The whole system on one machine. docs/deploy.md explains it.
name: polarity

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # Rotates, which the default driver does not.

x-settings: &settings
  POLARITY_CONFIG: /etc/polarity/polarity.toml
  POLARITY_SCORER__METRICS_HOST: 0.0.0.0
  POLARITY_TRAINER__METRICS_HOST: 0.0.0.0
  POLARITY_ALERTER__METRICS_HOST: 0.0.0.0
  POLARITY_INDEXER__METRICS_HOST: 0.0.0.0
  POLARITY_INGEST__METRICS_HOST: 0.0.0.0

x-environment: &environment
  <<: *settings
  POLARITY_KAFKA__BOOTSTRAP: kafka:19092

x-settings-file: &settings-file ./deploy/polarity.toml:/etc/polarity/polarity.toml:ro

x-page-url: &page-url ${PAGE_URL:-http://localhost:${PAGE_PORT:-8080}}

x-store: &store ${POST_STORE:-/var/lib/polarity/posts.sqlite}

x-page-settings: &page-settings
  POLARITY_WEB__HOST: 0.0.0.0
  POLARITY_WEB__PORT: 8080
  POLARITY_WEB__STORE: *store
  PAGE_TOKEN: ${PAGE_TOKEN:-}
  PAGE_URL: *page-url

x-healthcheck: &healthcheck
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 2m

x-polarity: &polarity
  <<: *service
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true
  stop_grace_period: 30s
  environment: *environment
  volumes: [*settings-file]
  depends_on:
    kafka: {condition: service_healthy}

x-source: &source
  <<: *polarity
  networks:
    default:
      aliases: [ingest] # Prometheus finds every source under this one name.
  healthcheck:
    <<: *healthcheck
    test: [CMD, python, probe.py, "9664"]

services:
  # `polarity up` in one container, instead of all the services below: docker compose up -d desk
  desk:
    <<: *service
    profiles: [desk]
    build:
      context: .
      dockerfile: deploy/Dockerfile
      target: desk
    command: [python, page.py, up, --data, /var/lib/polarity]
    init: true
    stop_grace_period: 2m # The sources, the services and the broker each have 30 s to stop.
    environment:
      <<: [*settings, *page-settings]
      POLARITY_MASTODON_TOKEN: ${POLARITY_MASTODON_TOKEN:-}
      POLARITY_X_TOKEN: ${POLARITY_X_TOKEN:-}
    ports: ["127.0.0.1:${PAGE_PORT:-8080}:8080"]
    volumes: [*settings-file, "desk:/var/lib/polarity"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, probe.py, "8080"]

  kafka:
    <<: *service
    image: apache/kafka:4.3.1
    user: appuser
    stop_grace_period: 1m
    environment:
      CLUSTER_ID: cG9sYXJpdHktc3RyZWFtLg
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://127.0.0.1:19093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:${KAFKA_PORT:-9092}
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:19093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # A topic that a producer made by accident would lack its compaction settings.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # As long as the page keeps posts, so that its store can be rebuilt in full.
      KAFKA_LOG_RETENTION_HOURS: 720
      # Offsets outlast the posts, or scorers that were stopped for long would score them all again.
      KAFKA_OFFSETS_RETENTION_MINUTES: 57600
    ports: ["127.0.0.1:${KAFKA_PORT:-9092}:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 30s # Each check starts a JVM.
      timeout: 30s

  scorer:
    <<: *polarity
    command: [polarity, scorer, --metrics-port, "9464"]
    deploy:
      replicas: ${SCORERS:-2}
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, probe.py, "9464"]

  trainer:
    <<: *polarity
    command: [polarity, trainer, --metrics-port, "9564"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, probe.py, "9564"]

  web:
    <<: *polarity
    command: [python, page.py, serve]
    environment:
      <<: [*environment, *page-settings]
      POLARITY_ALERTER__IN_WEB: "false"
    ports: ["127.0.0.1:${PAGE_PORT:-8080}:8080"]
    volumes: [*settings-file, "web:/var/lib/polarity"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, probe.py, "8080"]

  # It reads the page's store, and the alerts and reports that are set up there.
  alerter:
    <<: *polarity
    command: [polarity, alerter, --metrics-port, "9864"]
    environment:
      <<: *environment
      POLARITY_WEB__STORE: *store
    volumes: [*settings-file, "web:/var/lib/polarity"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, probe.py, "9864"]

  # With POST_STORE=http://opensearch:9200, the page and the alerter read what these two keep.
  opensearch:
    <<: *service
    profiles: [opensearch]
    image: opensearchproject/opensearch:3.5.0
    user: "1000"
    stop_grace_period: 1m
    environment:
      discovery.type: single-node
      OPENSEARCH_JAVA_OPTS: -Xms${OPENSEARCH_HEAP:-2g} -Xmx${OPENSEARCH_HEAP:-2g}
      # It has no login, like Kafka here, and so no port outside these containers.
      DISABLE_SECURITY_PLUGIN: "true"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
    ulimits:
      nofile: 65536
    volumes: ["opensearch:/usr/share/opensearch/data"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, curl, -fsS, "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=5s"]

  indexer:
    <<: *polarity
    profiles: [opensearch]
    command: [polarity, indexer, --metrics-port, "9764"]
    environment:
      <<: *environment
      POLARITY_WEB__STORE: ${POST_STORE:-http://opensearch:9200}
    deploy:
      replicas: ${INDEXERS:-2}
    depends_on:
      kafka: {condition: service_healthy}
      opensearch: {condition: service_healthy}
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, probe.py, "9764"]

  # Twenty minutes of posts on fictional brands. Without --as-live and --labels, they raise no
  # alert and teach the model nothing.
  sample:
    <<: *polarity
    command: [polarity, replay, --sample, "12000", --rate, "10"]
    restart: "no"
    deploy:
      replicas: ${SAMPLE:-1}
    depends_on:
      scorer: {condition: service_healthy}

  # Runs the sources that are added on the page. Those below are set up here instead.
  sources:
    <<: *source
    command: [polarity, ingest, --from-page, --metrics-port, "9664"]

  bluesky:
    <<: *source
    profiles: [bluesky]
    command: [polarity, ingest, bluesky, --metrics-port, "9664"]

  mastodon:
    <<: *source
    profiles: [mastodon]
    command: [polarity, ingest, mastodon, --metrics-port, "9664"]
    environment:
      <<: *environment
      POLARITY_MASTODON_TOKEN: ${POLARITY_MASTODON_TOKEN:-}

  x:
    <<: *source
    profiles: [x]
    command: [polarity, ingest, x, --metrics-port, "9664"]
    environment:
      <<: *environment
      POLARITY_X_TOKEN: ${POLARITY_X_TOKEN:-}

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.1
    user: nobody
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --web.external-url=http://localhost:${PROMETHEUS_PORT:-9090}
    environment:
      PAGE_URL: *page-url
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:9090/-/ready"]

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    user: nobody
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
      - --web.external-url=http://localhost:${ALERTMANAGER_PORT:-9093}
    ports: ["127.0.0.1:${ALERTMANAGER_PORT:-9093}:9093"]
    volumes: ["./deploy/alertmanager:/etc/alertmanager:ro", "alertmanager:/alertmanager"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:9093/-/ready"]

  grafana:
    <<: *service
    image: grafana/grafana:12.3.5
    user: "472"
    environment:
      # Anyone on this machine may look. There is no account, and so no default password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      # Without it, Grafana does not escape a double quote in a brand's name.
      GF_FEATURE_TOGGLES_ENABLE: prometheusSpecialCharsInLabelValues
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/brands.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  desk:
  kafka:
  opensearch:
  web:
  prometheus:
  alertmanager:
  grafana:

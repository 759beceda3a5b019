# A full, one-node Elasticsearch for development: `docker compose up --wait`.
# It has no password, so it is published on loopback only.
#
# With `hvsm serve` beside it, on the example articles, at http://127.0.0.1:8000/:
#   HVSM_SERVE_KEY=a-key-of-your-own docker compose --profile serve up --wait
services:
  elasticsearch:
    image: elasticsearch:8.19.0
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      cluster.routing.allocation.disk.threshold_enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    ports:
      - "127.0.0.1:9200:9200"
    volumes:
      - data:/usr/share/elasticsearch/data
    healthcheck:
      test: ["CMD", "curl", "-fsS", "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow"]
      interval: 5s
      timeout: 5s
      retries: 60

  hvsm:
    profiles: [serve]
    build: .
    depends_on:
      elasticsearch:
        condition: service_healthy
    environment:
      HVSM_INDEX: http://elasticsearch:9200/articles
      HVSM_SERVE_KEY:
    # The address is the container's own; the port is published on loopback only.
    command:
      - sh
      - -ec
      - |
        hvsm info > /dev/null 2>&1 || hvsm index examples/articles.jsonl
        exec hvsm serve --host 0.0.0.0 --allow-host hvsm
    ports:
      - "127.0.0.1:8000:8000"
    healthcheck:
      test: ["CMD", "python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/health')"]
      interval: 5s
      timeout: 5s
      retries: 60

volumes:
  data:

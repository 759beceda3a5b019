# The whole suite on the full Elasticsearch of docker-compose.yml, which has Painless.
name: Elasticsearch

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: docker compose up --wait
      - run: .ci/run
        env:
          HVSM_TEST_URL: http://127.0.0.1:9200
      - if: failure()
        run: docker compose logs --tail 200

"""What Elasticsearch and OpenSearch are told: field names, mappings, queries, scripts. No I/O."""

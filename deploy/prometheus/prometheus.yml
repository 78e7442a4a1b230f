global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  - job_name: ebbnet
    static_configs:
      - targets: [ebbnet-mqtt:9464, ebbnet-kafka:9464]

global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # Docker's DNS answers with every container of a service, so each worker is scraped.
  - job_name: worker
    authorization: {credentials_file: /run/secrets/token}
    dns_sd_configs: [{names: [worker], type: A, port: 8090}]
  - job_name: model-server
    authorization: {credentials_file: /run/secrets/token}
    dns_sd_configs: [{names: [models], type: A, port: 8082}]
  - job_name: scheduler
    authorization: {credentials_file: /run/secrets/token}
    dns_sd_configs: [{names: [scheduler], type: A, port: 8083}]
  - job_name: collector
    authorization: {credentials_file: /run/secrets/token}
    dns_sd_configs: [{names: [collector], type: A, port: 8084}]
  - job_name: destinations
    authorization: {credentials_file: /run/secrets/token}
    dns_sd_configs: [{names: [destinations], type: A, port: 8085}]

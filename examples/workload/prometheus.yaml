# Scrapes windows_exporter on every Windows Node. It is for a Prometheus in the workload cluster whose ServiceAccount
# may list and watch Nodes.
rule_files:
  - windows-rules.yaml
scrape_configs:
  - job_name: windows-exporter
    scheme: https
    tls_config:
      # The exporter serves the kubelet's certificate, which names the Node's address. If another CA signs the
      # kubelets' serving certificates, name that one.
      ca_file: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
      # The exporter demands a client certificate. Mount the Secret that docs/monitoring.md makes.
      cert_file: /etc/prometheus/secrets/windows-exporter-client/tls.crt
      key_file: /etc/prometheus/secrets/windows-exporter-client/tls.key
    kubernetes_sd_configs:
      - role: node
    relabel_configs:
      - source_labels: [__meta_kubernetes_node_label_kubernetes_io_os]
        regex: windows
        action: keep
      - source_labels: [__meta_kubernetes_node_address_InternalIP]
        regex: (.+)
        replacement: $1:9182
        target_label: __address__
      - source_labels: [__meta_kubernetes_node_name]
        target_label: node

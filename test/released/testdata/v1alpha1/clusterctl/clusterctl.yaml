# The user's own.
CLUSTER_TOPOLOGY: "true"
providers:
  - name: windows
    type: BootstrapProvider
    url: "file:///mnt/repository/bootstrap-windows/v0.1.0-dev/bootstrap-components.yaml"
  - name: windows
    type: InfrastructureProvider
    url: "file:///mnt/repository/infrastructure-windows/v0.1.0-dev/infrastructure-components.yaml"

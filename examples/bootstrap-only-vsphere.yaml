# The bootstrap provider alone: Windows workers that CAPV makes, for its Cluster "workload".
# Fill in the variables with clusterctl generate yaml --from.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: win
spec:
  clusterName: workload
  replicas: 2
  selector:
    matchLabels: {}
  template:
    spec:
      clusterName: workload
      version: v1.34.3
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: WindowsBootstrapConfigTemplate, name: win}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: VSphereMachineTemplate, name: win}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
kind: WindowsBootstrapConfigTemplate
metadata:
  name: win
spec:
  template:
    spec:
      kubelet:
        taints: [{key: os, value: windows, effect: NoSchedule}]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachineTemplate
metadata:
  name: win
spec:
  template:
    spec:
      os: Windows
      # Windows Server with VMware Tools and cloudbase-init.
      template: "${VSPHERE_WINDOWS_TEMPLATE}"
      datacenter: "${VSPHERE_DATACENTER}"
      resourcePool: "${VSPHERE_RESOURCE_POOL}"
      network: {devices: [{networkName: "${VSPHERE_NETWORK}", dhcp4: true}]}
      numCPUs: 4
      memoryMiB: 8192

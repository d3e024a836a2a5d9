# The bootstrap provider alone: Windows workers that CAPA makes, for its Cluster "workload". The cluster's
# cniIngressRules must let the overlay pass. Fill in the variables with clusterctl generate yaml --from.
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
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: win}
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
kind: AWSMachineTemplate
metadata:
  name: win
spec:
  template:
    spec:
      instanceType: m5a.large
      iamInstanceProfile: nodes.cluster-api-provider-aws.sigs.k8s.io
      # aws ssm get-parameter --name /aws/service/ami-windows-latest/Windows_Server-2022-English-Core-Base
      ami: {id: "${WINDOWS_AMI}"}
      rootVolume: {size: 100}
      instanceMetadataOptions: {httpTokens: required}
      # EC2Launch runs only plain user data.
      cloudInit: {insecureSkipSecretsManager: true}
      uncompressedUserData: true

# A Go template of the pools that the last release is given. They set many fields, so that the frozen samples hold them.
apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
kind: WindowsEdgeSite
metadata: {name: shop}
spec:
  clusterName: prod
  selector: {matchLabels: {pool: edge}}
  siteName: shop-12
  autonomySeconds: 259200
  hub:
    port: {{.HubPort}}
    probeIntervalSeconds: 10
    probeTimeoutSeconds: 30
    tunnel: {server: "{{.Tunnel}}", ca: {{.CA}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: WindowsHost
metadata: {name: rack-1, labels: {site: berlin}}
spec: {address: 127.0.0.1, port: {{.SSHPort}}, user: Administrator, sshKeyRef: {name: ssh}}
{{- range .Pools}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
kind: WindowsBootstrapConfigTemplate
metadata: {name: {{.}}}
spec:
  template:
    spec:
      kubelet:
        labels: {team: payments}
        taints: [{key: os, value: windows, effect: NoSchedule}]
{{- if eq . "edge"}}
      artifacts:
        overrides: [{name: capw-hub, url: "https://files.example/capw-hub.exe", sha256: "{{$.HubSHA256}}"}]
{{- else if eq . "racks"}}
      proxy: {https: "http://proxy.example:3128"}
      trustedCAs: [{content: {{$.CA}}}]
      files:
        - {path: 'C:\app\theirs.json', content: ours}
        - {path: 'C:\new\deep\ours.json', content: ours}
{{- else if eq . "late"}}
      # Content from a Secret travels in a payload.
      files: [{path: 'C:\app\user', contentFrom: {secret: {name: vsphere, key: username}}}]
      preJoin: [{name: hold, script: 'while (-not (Test-Path C:\go-on)) { Start-Sleep -Seconds 1 }'}]
      postJoin: [{name: agent, script: 'if (Test-Path C:\fail) { throw "The licence server said no" }'}]
{{- end}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: {{if eq . "racks"}}WindowsHostMachineTemplate{{else}}WindowsMachineTemplate{{end}}
metadata: {name: {{.}}}
spec:
  template:
    spec:
{{- if eq . "racks"}}
      hostSelector: {matchLabels: {site: berlin}}
{{- else if eq . "aws"}}
      identityRef: {kind: Secret, name: aws}
      additionalTags: {team: payments}
      aws:
        instanceType: m5a.large
        image: {release: "2022", installation: Core, variant: Base}
        region: {{$.AWS.Region}}
        subnetID: {{$.AWS.SubnetID}}
        securityGroupIDs: {{$.AWS.SecurityGroupIDs}}
        instanceProfile: windows-nodes
        keyName: admin
        rootVolume: {sizeGiB: 60}
        dataVolumes: [{sizeGiB: 20, kmsKeyID: alias/data}]
        spot: {maxPrice: "0.05"}
        publicIP: true
        rdp: {allowFrom: [203.0.113.0/24, 192.0.2.0/24]}
        ownGPUDrivers: true
{{- else if eq . "azure"}}
      identityRef: {kind: Secret, name: azure}
      additionalTags: {team: payments}
      azure:
        vmSize: {{$.Azure.VMSize}}
        image: {release: "2022", installation: Core}
        subscriptionID: {{$.Azure.SubscriptionID}}
        resourceGroup: {{$.Azure.ResourceGroup}}
        location: {{$.Azure.Location}}
        subnetID: {{$.Azure.SubnetID}}
        outboundPoolID: {{$.AzurePool}}
        acceleratedNetworking: true
        osDisk: {sizeGiB: 200, type: Premium_LRS}
        dataDisks: [{sizeGiB: 20, type: Premium_ZRS}]
        systemAssignedIdentity: true
        userAssignedIdentities: [{{$.AzureIdentity}}]
        trustedLaunch: true
        hybridBenefit: true
        spot: {maxPrice: "0.05"}
        publicIP: true
        rdp: {allowFrom: [192.0.2.0/24]}
        ownGPUDrivers: true
{{- else}}
      identityRef: {kind: Secret, name: vsphere}
      vsphere:
        server: "{{$.VCenter.Server}}"
        thumbprint: "{{$.VCenter.Thumbprint}}"
        template: win2022
        datacenter: DC0
        folder: /DC0/vm
        resourcePool: /DC0/host/DC0_C0/Resources
        datastore: LocalDS_0
        cpus: 4
        memoryMiB: 8192
        diskGiB: 80
        cloneMode: Full
        networks: [{name: VM Network}]
{{- end}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: {{.}}}
spec:
  clusterName: prod
  replicas: 1
  deletion: {order: Oldest}
  selector: {matchLabels: {pool: {{.}}}}
  template:
    metadata: {labels: {pool: {{.}}}}
    spec:
      clusterName: prod
      version: v1.34.3
{{- if eq . "azure"}}
      failureDomain: "2"
{{- end}}
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: WindowsBootstrapConfigTemplate, name: {{.}}}
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: {{if eq . "racks"}}WindowsHostMachineTemplate{{else}}WindowsMachineTemplate{{end}}
        name: {{.}}
{{- end}}

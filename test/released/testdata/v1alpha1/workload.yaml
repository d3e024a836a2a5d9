- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      cluster.x-k8s.io/annotations-from-machine: ""
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/cluster-namespace: default
      cluster.x-k8s.io/labels-from-machine: cluster.x-k8s.io/interruptible
      cluster.x-k8s.io/machine: azure-7l92h-qf6vp
      cluster.x-k8s.io/owner-kind: MachineSet
      cluster.x-k8s.io/owner-name: azure-7l92h
    creationTimestamp: "2026-12-29T23:39:46Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: windows
      cluster.x-k8s.io/interruptible: ""
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: azure-6mnbdg56
      kubernetes.io/os: windows
      team: payments
    name: azure-6mnbdg56
    resourceVersion: "1771"
    uid: 91a6e0c2-9b36-4c78-a24a-3b82a4794362
  spec:
    podCIDR: 10.244.3.0/24
    podCIDRs:
    - 10.244.3.0/24
    providerID: azure:///subscriptions/5d1c0a52-7a3e-4f0b-9c57-2f6a1b8e4d10/resourceGroups/capw-nodes/providers/Microsoft.Compute/virtualMachines/azure-6mnbdg56
    taints:
    - effect: NoSchedule
      key: os
      value: windows
  status:
    addresses:
    - address: 198.18.0.19
      type: InternalIP
    - address: azure-6mnbdg56
      type: Hostname
    conditions:
    - lastHeartbeatTime: "2026-12-29T23:40:29Z"
      lastTransitionTime: "2026-12-29T23:39:45Z"
      reason: KubeletReady
      status: "True"
      type: Ready
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: PIDPressure
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.34.3
      machineID: ""
      operatingSystem: windows
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      cluster.x-k8s.io/annotations-from-machine: ""
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/cluster-namespace: default
      cluster.x-k8s.io/labels-from-machine: ""
      cluster.x-k8s.io/machine: edge-pqsf6-xnlwn
      cluster.x-k8s.io/owner-kind: MachineSet
      cluster.x-k8s.io/owner-name: edge-pqsf6
      flannel.alpha.coreos.com/backend-type: vxlan
      flannel.alpha.coreos.com/public-ip: 198.18.0.18
      node.openyurt.io/autonomy-duration: 72h0m0s
    creationTimestamp: "2026-12-29T23:40:18Z"
    labels:
      apps.openyurt.io/nodepool: shop-12
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: windows
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: edge-p-7sdvf7ut
      kubernetes.io/os: windows
      node.kubernetes.io/windows-build: 10.0.20348
      openyurt.io/is-edge-worker: "true"
      team: payments
    name: edge-p-7sdvf7ut
    resourceVersion: "1772"
    uid: 1bf612cd-8772-451d-8a0a-82e375764912
  spec:
    podCIDR: 10.244.4.0/24
    podCIDRs:
    - 10.244.4.0/24
    providerID: vsphere://bfb361ba-3ee6-52e5-93ad-7199c543987d
    taints:
    - effect: NoSchedule
      key: os
      value: windows
  status:
    addresses:
    - address: 198.18.0.18
      type: InternalIP
    - address: edge-p-7sdvf7ut
      type: Hostname
    allocatable:
      cpu: "4"
      memory: 8Gi
      pods: "110"
    capacity:
      cpu: "4"
      memory: 8Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-29T23:40:20Z"
      lastTransitionTime: "2026-12-29T23:40:20Z"
      reason: Running
      status: "True"
      type: WindowsServicesReady
    - lastHeartbeatTime: "2026-12-29T23:40:29Z"
      lastTransitionTime: "2026-12-29T23:40:20Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: PIDPressure
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: containerd://2.2.7
      kernelVersion: 10.0.20348
      kubeProxyVersion: ""
      kubeletVersion: v1.34.3
      machineID: ""
      operatingSystem: windows
      osImage: Windows Server 2022 (simulated)
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      cluster.x-k8s.io/annotations-from-machine: ""
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/cluster-namespace: default
      cluster.x-k8s.io/labels-from-machine: cluster.x-k8s.io/interruptible
      cluster.x-k8s.io/machine: aws-8hblw-bdb9l
      cluster.x-k8s.io/owner-kind: MachineSet
      cluster.x-k8s.io/owner-name: aws-8hblw
    creationTimestamp: "2026-12-29T23:39:45Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: windows
      cluster.x-k8s.io/interruptible: ""
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-198-18-129-2.ec2.internal
      kubernetes.io/os: windows
      team: payments
    name: ip-198-18-129-2.ec2.internal
    resourceVersion: "1773"
    uid: d9bb2f04-208e-48d6-ac80-7584342ab3f1
  spec:
    podCIDR: 10.244.2.0/24
    podCIDRs:
    - 10.244.2.0/24
    providerID: aws:///us-east-1a/i-b8b0c0b018ce97b88
    taints:
    - effect: NoSchedule
      key: os
      value: windows
  status:
    addresses:
    - address: 198.18.129.2
      type: InternalIP
    - address: ip-198-18-129-2.ec2.internal
      type: Hostname
    conditions:
    - lastHeartbeatTime: "2026-12-29T23:40:29Z"
      lastTransitionTime: "2026-12-29T23:39:39Z"
      reason: KubeletReady
      status: "True"
      type: Ready
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: PIDPressure
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.34.3
      machineID: ""
      operatingSystem: windows
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      cluster.x-k8s.io/annotations-from-machine: ""
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/cluster-namespace: default
      cluster.x-k8s.io/labels-from-machine: ""
      cluster.x-k8s.io/machine: late-hvnqb-bw84j
      cluster.x-k8s.io/owner-kind: MachineSet
      cluster.x-k8s.io/owner-name: late-hvnqb
      flannel.alpha.coreos.com/backend-type: vxlan
      flannel.alpha.coreos.com/public-ip: 198.18.0.17
    creationTimestamp: "2026-12-29T23:40:24Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: windows
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: late-h-eleeb7qs
      kubernetes.io/os: windows
      node.kubernetes.io/windows-build: 10.0.20348
      team: payments
    name: late-h-eleeb7qs
    resourceVersion: "1780"
    uid: cfc3ce15-4450-4355-bee7-f8820c5f240d
  spec:
    podCIDR: 10.244.7.0/24
    podCIDRs:
    - 10.244.7.0/24
    providerID: vsphere://7b3cf481-cac9-523a-bc96-decf998ed060
    taints:
    - effect: NoSchedule
      key: os
      value: windows
    - effect: NoSchedule
      key: startup-taint.cluster-autoscaler.kubernetes.io/capw
    - effect: NoSchedule
      key: node.kubernetes.io/not-ready
      timeAdded: "2026-12-29T23:40:27Z"
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      timeAdded: "2026-12-29T23:40:29Z"
  status:
    addresses:
    - address: 198.18.0.17
      type: InternalIP
    - address: late-h-eleeb7qs
      type: Hostname
    allocatable:
      cpu: "4"
      memory: 8Gi
      pods: "110"
    capacity:
      cpu: "4"
      memory: 8Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-29T23:40:29Z"
      lastTransitionTime: "2026-12-29T23:40:27Z"
      message: 'container runtime network not ready: cni plugin not initialized'
      reason: KubeletNotReady
      status: "False"
      type: Ready
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: PIDPressure
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: containerd://2.2.7
      kernelVersion: 10.0.20348
      kubeProxyVersion: ""
      kubeletVersion: v1.34.3
      machineID: ""
      operatingSystem: windows
      osImage: Windows Server 2022 (simulated)
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      cluster.x-k8s.io/annotations-from-machine: ""
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/cluster-namespace: default
      cluster.x-k8s.io/labels-from-machine: ""
      cluster.x-k8s.io/machine: racks-nwg7j-rs47p
      cluster.x-k8s.io/owner-kind: MachineSet
      cluster.x-k8s.io/owner-name: racks-nwg7j
      flannel.alpha.coreos.com/backend-type: vxlan
      flannel.alpha.coreos.com/public-ip: 198.18.0.14
    creationTimestamp: "2026-12-29T23:40:19Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: windows
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: racks-oc7jvma7
      kubernetes.io/os: windows
      node.kubernetes.io/windows-build: 10.0.20348
      team: payments
    name: racks-oc7jvma7
    resourceVersion: "1775"
    uid: f9a8b9b0-88db-48b2-8f83-85833bfa5c0c
  spec:
    podCIDR: 10.244.5.0/24
    podCIDRs:
    - 10.244.5.0/24
    providerID: capw://default/racks-nwg7j-rs47p
    taints:
    - effect: NoSchedule
      key: os
      value: windows
  status:
    addresses:
    - address: 198.18.0.14
      type: InternalIP
    - address: racks-oc7jvma7
      type: Hostname
    allocatable:
      cpu: "4"
      memory: 8Gi
      pods: "110"
    capacity:
      cpu: "4"
      memory: 8Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-29T23:40:21Z"
      lastTransitionTime: "2026-12-29T23:40:21Z"
      reason: Running
      status: "True"
      type: WindowsServicesReady
    - lastHeartbeatTime: "2026-12-29T23:40:29Z"
      lastTransitionTime: "2026-12-29T23:40:20Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: PIDPressure
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: containerd://2.2.7
      kernelVersion: 10.0.20348
      kubeProxyVersion: ""
      kubeletVersion: v1.34.3
      machineID: ""
      operatingSystem: windows
      osImage: Windows Server 2022 (simulated)
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      cluster.x-k8s.io/annotations-from-machine: ""
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/cluster-namespace: default
      cluster.x-k8s.io/labels-from-machine: ""
      cluster.x-k8s.io/machine: vsphere-lj4bn-tzcxb
      cluster.x-k8s.io/owner-kind: MachineSet
      cluster.x-k8s.io/owner-name: vsphere-lj4bn
    creationTimestamp: "2026-12-29T23:39:40Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: windows
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: vspher-qd5f6ldt
      kubernetes.io/os: windows
      team: payments
    name: vspher-qd5f6ldt
    resourceVersion: "1776"
    uid: b20ab546-9145-4eb2-8fa9-85205d51b25b
  spec:
    podCIDR: 10.244.1.0/24
    podCIDRs:
    - 10.244.1.0/24
    providerID: vsphere://b141d807-1ac7-5ca6-9480-0aee5e12eeab
    taints:
    - effect: NoSchedule
      key: os
      value: windows
  status:
    addresses:
    - address: 198.18.0.16
      type: InternalIP
    - address: vspher-qd5f6ldt
      type: Hostname
    conditions:
    - lastHeartbeatTime: "2026-12-29T23:40:29Z"
      lastTransitionTime: "2026-12-29T23:39:40Z"
      reason: KubeletReady
      status: "True"
      type: Ready
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletHasEnough
      status: "False"
      type: PIDPressure
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.34.3
      machineID: ""
      operatingSystem: windows
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      apps.openyurt.io/original-not-ready-toleration-duration: "300"
      apps.openyurt.io/original-unreachable-toleration-duration: "300"
    creationTimestamp: "2026-12-29T23:40:22Z"
    generation: 2
    labels:
      run: till
    name: till
    namespace: default
    resourceVersion: "1697"
    uid: b8a03442-30ba-4ae8-b19c-b5c1b4836966
  spec:
    containers:
    - image: till
      imagePullPolicy: Always
      name: till
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-nzxqm
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: edge-p-7sdvf7ut
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 0
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 259200
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 259200
    volumes:
    - name: kube-api-access-nzxqm
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  automountServiceAccountToken: false
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-29T23:39:20Z"
    labels:
      app.kubernetes.io/managed-by: capw-attach
    name: capw
    namespace: kube-system
    resourceVersion: "612"
    uid: 090b3b64-1bb4-46cb-a5d6-805d8c8e9478
- apiVersion: v1
  automountServiceAccountToken: false
  kind: ServiceAccount
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-id: 2531d8ae-4499-41a7-bf47-8ed2bcff7c5b
    creationTimestamp: "2026-12-29T23:39:37Z"
    labels:
      app.kubernetes.io/managed-by: capw
    name: capw-default.late-hvnqb-bw84j
    namespace: kube-system
    resourceVersion: "969"
    uid: 4e779da5-3ec7-4e7f-aae3-6a9ae91a968a
- apiVersion: v1
  data:
    ca.crt: cmVtb3ZlZA==
    namespace: cmVtb3ZlZA==
    token: cmVtb3ZlZA==
  kind: Secret
  metadata:
    annotations:
      kubernetes.io/service-account.name: capw
      kubernetes.io/service-account.uid: 090b3b64-1bb4-46cb-a5d6-805d8c8e9478
    creationTimestamp: "2026-12-29T23:39:21Z"
    labels:
      app.kubernetes.io/managed-by: capw-attach
      kubernetes.io/legacy-token-last-used: "2026-12-29"
    name: capw
    namespace: kube-system
    resourceVersion: "627"
    uid: 4b43cf57-de50-4e80-9446-82d2cf0ada89
  type: kubernetes.io/service-account-token
- apiVersion: v1
  data:
    payload: cmVtb3ZlZA==
  kind: Secret
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-id: 2531d8ae-4499-41a7-bf47-8ed2bcff7c5b
    creationTimestamp: "2026-12-29T23:39:37Z"
    labels:
      app.kubernetes.io/managed-by: capw
    name: capw-default.late-hvnqb-bw84j
    namespace: kube-system
    resourceVersion: "991"
    uid: 153a0490-1d17-4b1b-b33b-2d821cbfcfff
  type: Opaque
- apiVersion: v1
  data:
    report: '{"state":"Failed","step":"postJoin/agent","logTail":"Step postJoin/agent\nWriting
      C:\\ProgramData\\capw\\hooks\\postJoin-agent.ps1\nLine 1: The licence server
      said no","message":"The hook exited with code 1.","steps":[{"name":"host","seconds":1},{"name":"features","seconds":1},{"name":"download","seconds":0},{"name":"install","seconds":2},{"name":"firewall","seconds":0},{"name":"reboot","seconds":0},{"name":"files","seconds":1},{"name":"runtime","seconds":1},{"name":"preJoin/hold","seconds":10},{"name":"switch","seconds":1},{"name":"kubelet","seconds":0},{"name":"network","seconds":0},{"name":"kube-proxy","seconds":0},{"name":"cni","seconds":0}]}'
  kind: ConfigMap
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-id: 2531d8ae-4499-41a7-bf47-8ed2bcff7c5b
    creationTimestamp: "2026-12-29T23:39:37Z"
    labels:
      app.kubernetes.io/managed-by: capw
    name: capw-default.late-hvnqb-bw84j
    namespace: kube-system
    resourceVersion: "1755"
    uid: 616f71f8-15dd-40f8-8cfa-5e501d40016d
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    creationTimestamp: "2026-12-29T23:39:21Z"
    labels:
      app.kubernetes.io/managed-by: capw-attach
    name: capw
    namespace: kube-system
    resourceVersion: "615"
    uid: 3cbda989-a194-488b-aa8f-ea453bd4a928
  rules:
  - apiGroups:
    - ""
    resources:
    - serviceaccounts
    - secrets
    verbs:
    - get
    - create
    - delete
  - apiGroups:
    - ""
    resources:
    - serviceaccounts/token
    verbs:
    - create
  - apiGroups:
    - ""
    resources:
    - configmaps
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - rbac.authorization.k8s.io
    resources:
    - roles
    - rolebindings
    verbs:
    - get
    - create
    - delete
  - apiGroups:
    - ""
    resourceNames:
    - kube-dns
    - coredns
    resources:
    - services
    verbs:
    - get
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-id: 2531d8ae-4499-41a7-bf47-8ed2bcff7c5b
    creationTimestamp: "2026-12-29T23:39:37Z"
    labels:
      app.kubernetes.io/managed-by: capw
    name: capw-default.late-hvnqb-bw84j
    namespace: kube-system
    resourceVersion: "974"
    uid: 68adccb7-5d37-49d3-bdac-a28ee85a571f
  rules:
  - apiGroups:
    - ""
    resourceNames:
    - capw-default.late-hvnqb-bw84j
    resources:
    - secrets
    verbs:
    - get
  - apiGroups:
    - ""
    resourceNames:
    - capw-default.late-hvnqb-bw84j
    resources:
    - configmaps
    verbs:
    - patch
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    creationTimestamp: "2026-12-29T23:39:21Z"
    labels:
      app.kubernetes.io/managed-by: capw-attach
    name: capw
    namespace: kube-system
    resourceVersion: "617"
    uid: aa1085bb-da63-44aa-b944-06b11441594a
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: capw
  subjects:
  - kind: ServiceAccount
    name: capw
    namespace: kube-system
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-id: 2531d8ae-4499-41a7-bf47-8ed2bcff7c5b
    creationTimestamp: "2026-12-29T23:39:37Z"
    labels:
      app.kubernetes.io/managed-by: capw
    name: capw-default.late-hvnqb-bw84j
    namespace: kube-system
    resourceVersion: "984"
    uid: 8f9e6a66-4269-4f3d-8626-435677423d6e
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: capw-default.late-hvnqb-bw84j
  subjects:
  - kind: ServiceAccount
    name: capw-default.late-hvnqb-bw84j
    namespace: kube-system
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    creationTimestamp: "2026-12-29T23:39:20Z"
    labels:
      app.kubernetes.io/managed-by: capw-attach
    name: capw
    resourceVersion: "613"
    uid: eefdcfcf-7f9b-4f30-a4d1-ba5f183df6ef
  rules:
  - nonResourceURLs:
    - /
    - /version
    verbs:
    - get
  - apiGroups:
    - ""
    resources:
    - nodes
    verbs:
    - get
    - list
    - watch
    - patch
    - delete
  - apiGroups:
    - ""
    resources:
    - namespaces
    verbs:
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - pods
    - persistentvolumes
    verbs:
    - list
  - apiGroups:
    - ""
    resources:
    - pods/eviction
    verbs:
    - create
  - apiGroups:
    - apps
    resources:
    - daemonsets
    verbs:
    - get
  - apiGroups:
    - storage.k8s.io
    resources:
    - volumeattachments
    verbs:
    - list
  - apiGroups:
    - certificates.k8s.io
    resources:
    - certificatesigningrequests
    verbs:
    - get
    - list
    - watch
    - delete
  - apiGroups:
    - certificates.k8s.io
    resources:
    - certificatesigningrequests/approval
    verbs:
    - update
  - apiGroups:
    - certificates.k8s.io
    resourceNames:
    - kubernetes.io/kube-apiserver-client-kubelet
    - kubernetes.io/kubelet-serving
    resources:
    - signers
    verbs:
    - approve
  - apiGroups:
    - rbac.authorization.k8s.io
    resources:
    - clusterrolebindings
    verbs:
    - get
    - list
    - create
    - delete
  - apiGroups:
    - rbac.authorization.k8s.io
    resourceNames:
    - system:node-bootstrapper
    - system:node-proxier
    resources:
    - clusterroles
    verbs:
    - bind
  - apiGroups:
    - ""
    resourceNames:
    - kube-flannel-cfg
    - kube-apiserver-to-kubelet-client-ca
    resources:
    - configmaps
    verbs:
    - get
  - apiGroups:
    - networking.k8s.io
    resources:
    - servicecidrs
    verbs:
    - list
  - apiGroups:
    - crd.projectcalico.org
    resources:
    - ippools
    - ipamconfigs
    - felixconfigurations
    verbs:
    - get
    - list
  - apiGroups:
    - operator.tigera.io
    resources:
    - installations
    verbs:
    - get
  - apiGroups:
    - config.openshift.io
    resources:
    - infrastructures
    verbs:
    - get
  - apiGroups:
    - operator.openshift.io
    resources:
    - dnses
    - networks
    verbs:
    - get
  - apiGroups:
    - apps
    resourceNames:
    - windows-machine-config-operator
    resources:
    - deployments
    verbs:
    - get
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    creationTimestamp: "2026-12-29T23:39:21Z"
    labels:
      app.kubernetes.io/managed-by: capw-attach
    name: capw:edge
    resourceVersion: "618"
    uid: cb763016-a214-4e0a-99e0-eebfdb630070
  rules:
  - apiGroups:
    - ""
    resources:
    - pods
    verbs:
    - list
    - watch
    - patch
    - delete
  - apiGroups:
    - ""
    resources:
    - pods/status
    verbs:
    - patch
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - create
  - apiGroups:
    - apps
    resources:
    - daemonsets
    verbs:
    - list
    - watch
  - apiGroups:
    - apps
    resourceNames:
    - yurt-manager
    resources:
    - deployments
    verbs:
    - list
    - watch
  - apiGroups:
    - apps
    resources:
    - controllerrevisions
    verbs:
    - list
  - apiGroups:
    - apps.openyurt.io
    resources:
    - nodepools
    verbs:
    - get
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    creationTimestamp: "2026-12-29T23:39:20Z"
    labels:
      app.kubernetes.io/managed-by: capw-attach
    name: capw
    resourceVersion: "614"
    uid: 5e5fad26-db39-4589-abd0-9af43a1b7a64
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: capw
  subjects:
  - kind: ServiceAccount
    name: capw
    namespace: kube-system
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-id: 75e43a20-fd87-49f1-aed4-8e91b115dfc5
    creationTimestamp: "2026-12-29T23:39:45Z"
    labels:
      app.kubernetes.io/managed-by: capw
    name: capw-default.aws-8hblw-bdb9l:proxy
    resourceVersion: "1162"
    uid: 12433edb-d834-435e-92db-f6f2b7300e76
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:node-proxier
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: system:node:ip-198-18-129-2.ec2.internal
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-id: 0a7113ad-78fb-4d58-b333-8e6658cc9010
    creationTimestamp: "2026-12-29T23:39:46Z"
    labels:
      app.kubernetes.io/managed-by: capw
    name: capw-default.azure-7l92h-qf6vp:proxy
    resourceVersion: "1190"
    uid: 4079a7ce-e4d0-4963-bf79-2176cde83abc
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:node-proxier
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: system:node:azure-6mnbdg56
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-id: 32a52634-aeae-4d91-8c2a-c513f11e71dc
    creationTimestamp: "2026-12-29T23:40:18Z"
    labels:
      app.kubernetes.io/managed-by: capw
    name: capw-default.edge-pqsf6-xnlwn:proxy
    resourceVersion: "1567"
    uid: 56dd6961-9f73-4a09-89a0-3a81aee66c4c
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:node-proxier
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: system:node:edge-p-7sdvf7ut
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-id: 2531d8ae-4499-41a7-bf47-8ed2bcff7c5b
    creationTimestamp: "2026-12-29T23:39:37Z"
    labels:
      app.kubernetes.io/managed-by: capw
    name: capw-default.late-hvnqb-bw84j:bootstrap
    resourceVersion: "987"
    uid: 7d1efdbe-9bce-472a-82f4-5911644cce23
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:node-bootstrapper
  subjects:
  - kind: ServiceAccount
    name: capw-default.late-hvnqb-bw84j
    namespace: kube-system
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-id: 2531d8ae-4499-41a7-bf47-8ed2bcff7c5b
    creationTimestamp: "2026-12-29T23:40:24Z"
    labels:
      app.kubernetes.io/managed-by: capw
    name: capw-default.late-hvnqb-bw84j:proxy
    resourceVersion: "1716"
    uid: 7f825745-8f80-4d8d-96b7-fcf6ca80a05c
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:node-proxier
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: system:node:late-h-eleeb7qs
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-id: bdc95a62-6bd7-4c4d-ace6-3058e81be96c
    creationTimestamp: "2026-12-29T23:40:19Z"
    labels:
      app.kubernetes.io/managed-by: capw
    name: capw-default.racks-nwg7j-rs47p:proxy
    resourceVersion: "1612"
    uid: 8ad885fb-8bd6-4301-8e4a-e42bf202ca6a
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:node-proxier
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: system:node:racks-oc7jvma7
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-id: ce45edcc-d6b9-475c-b157-fa75cf4dd16d
    creationTimestamp: "2026-12-29T23:39:40Z"
    labels:
      app.kubernetes.io/managed-by: capw
    name: capw-default.vsphere-lj4bn-tzcxb:proxy
    resourceVersion: "1100"
    uid: ac5482d3-2c75-4c8e-bb10-3c7bede124f5
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:node-proxier
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: system:node:vspher-qd5f6ldt
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    creationTimestamp: "2026-12-29T23:39:21Z"
    labels:
      app.kubernetes.io/managed-by: capw-attach
    name: capw:edge
    resourceVersion: "619"
    uid: 876c2c95-116d-453d-a744-92c5e5b89abc
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: capw:edge
  subjects:
  - kind: ServiceAccount
    name: capw
    namespace: kube-system
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    creationTimestamp: "2026-12-29T23:39:20Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: capw-attach
    name: capw
    resourceVersion: "609"
    uid: c61a5066-00c9-4d2f-9564-0160102110c2
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: request.userInfo.username == "system:serviceaccount:kube-system:capw"
      name: capw
    matchConstraints:
      matchPolicy: Equivalent
      namespaceSelector: {}
      objectSelector: {}
      resourceRules:
      - apiGroups:
        - ""
        apiVersions:
        - '*'
        operations:
        - CREATE
        - UPDATE
        - DELETE
        resources:
        - serviceaccounts
        - serviceaccounts/token
        - secrets
        - configmaps
        scope: '*'
      - apiGroups:
        - rbac.authorization.k8s.io
        apiVersions:
        - '*'
        operations:
        - CREATE
        - UPDATE
        - DELETE
        resources:
        - roles
        - rolebindings
        - clusterrolebindings
        scope: '*'
    validations:
    - expression: has(request.name) && request.name.startsWith('capw-')
      message: CAPW may write only objects whose name starts with capw-
    - expression: request.resource.resource != 'secrets' || object == null || !has(object.type)
        || object.type != "kubernetes.io/service-account-token"
      message: CAPW may not make a Secret that is filled with a ServiceAccount's token
  status: {}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    creationTimestamp: "2026-12-29T23:39:20Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: capw-attach
    name: capw
    resourceVersion: "610"
    uid: c51cb36a-f0c7-4c08-a651-3e5a20cb0ab1
  spec:
    policyName: capw
    validationActions:
    - Deny

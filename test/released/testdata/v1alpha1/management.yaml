- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    creationTimestamp: "2026-12-29T23:39:21Z"
    finalizers:
    - cluster.cluster.x-k8s.io
    generation: 2
    name: prod
    namespace: default
    resourceVersion: "1800"
    uid: eee97dca-03ca-4f7b-ae54-a7844d3350de
  spec:
    controlPlaneEndpoint:
      host: 127.0.0.1
      port: 17708
    controlPlaneRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: WindowsAttachedCluster
      name: prod
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: WindowsAttachedCluster
      name: prod
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: |-
        * WorkersAvailable:
          * MachineDeployment late: 0 available replicas, at least 1 required (spec.strategy.rollout.maxUnavailable is 0, spec.replicas is 1)
      observedGeneration: 2
      reason: NotAvailable
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-29T23:39:26Z"
      message: ""
      observedGeneration: 2
      reason: ProbeSucceeded
      status: "True"
      type: RemoteConnectionProbe
    - lastTransitionTime: "2026-12-29T23:39:23Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: InfrastructureReady
    - lastTransitionTime: "2026-12-29T23:39:24Z"
      message: ""
      observedGeneration: 1
      reason: Initialized
      status: "True"
      type: ControlPlaneInitialized
    - lastTransitionTime: "2026-12-29T23:39:23Z"
      message: ""
      observedGeneration: 2
      reason: Reachable
      status: "True"
      type: ControlPlaneAvailable
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: '* MachineDeployment late: 0 available replicas, at least 1 required
        (spec.strategy.rollout.maxUnavailable is 0, spec.replicas is 1)'
      observedGeneration: 2
      reason: NotAvailable
      status: "False"
      type: WorkersAvailable
    - lastTransitionTime: "2026-12-29T23:39:33Z"
      message: ""
      observedGeneration: 2
      reason: NotRollingOut
      status: "False"
      type: RollingOut
    - lastTransitionTime: "2026-12-29T23:39:23Z"
      message: Machine late-hvnqb-bw84j is not healthy (not to be remediated)
      observedGeneration: 2
      reason: NotRemediating
      status: "False"
      type: Remediating
    - lastTransitionTime: "2026-12-29T23:39:33Z"
      message: ""
      observedGeneration: 2
      reason: NotScalingDown
      status: "False"
      type: ScalingDown
    - lastTransitionTime: "2026-12-29T23:39:38Z"
      message: ""
      observedGeneration: 2
      reason: NotScalingUp
      status: "False"
      type: ScalingUp
    - lastTransitionTime: "2026-12-29T23:39:23Z"
      message: ""
      observedGeneration: 2
      reason: NoReplicas
      status: "True"
      type: ControlPlaneMachinesReady
    - lastTransitionTime: "2026-12-29T23:40:28Z"
      message: |-
        * Machine late-hvnqb-bw84j:
          * BootstrapConfigReady:
            * Step postJoin/agent failed: The hook exited with code 1.
            * End of the log:
            * Step postJoin/agent
            * Writing C:\ProgramData\capw\hooks\postJoin-agent.ps1
            * Line 1: The licence server said no
          * NodeHealthy:
            * Node.Ready: container runtime network not ready: cni plugin not initialized
          * HealthCheckSucceeded:
            * Health check failed:
                * Condition BootstrapConfigReady on Machine is reporting status False with reason StepFailed for more than 0s
      observedGeneration: 2
      reason: NotReady
      status: "False"
      type: WorkerMachinesReady
    - lastTransitionTime: "2026-12-29T23:39:23Z"
      message: ""
      observedGeneration: 2
      reason: NoReplicas
      status: "True"
      type: ControlPlaneMachinesUpToDate
    - lastTransitionTime: "2026-12-29T23:39:23Z"
      message: ""
      observedGeneration: 2
      reason: UpToDate
      status: "True"
      type: WorkerMachinesUpToDate
    - lastTransitionTime: "2026-12-29T23:39:22Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-29T23:39:23Z"
      message: ""
      observedGeneration: 2
      reason: NotDeleting
      status: "False"
      type: Deleting
    controlPlane: {}
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T23:39:24Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T23:39:24Z"
          status: "True"
          type: ControlPlaneInitialized
        - lastTransitionTime: "2026-12-29T23:39:24Z"
          reason: Ready
          status: "True"
          type: ControlPlaneReady
        - lastTransitionTime: "2026-12-29T23:39:24Z"
          reason: Ready
          status: "True"
          type: InfrastructureReady
    initialization:
      controlPlaneInitialized: true
      infrastructureProvisioned: true
    observedGeneration: 2
    phase: Provisioned
    workers:
      availableReplicas: 5
      desiredReplicas: 6
      readyReplicas: 5
      replicas: 6
      upToDateReplicas: 6
      versions:
      - replicas: 6
        version: v1.34.3
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata:
    annotations:
      cluster.x-k8s.io/disable-machine-create: "false"
      infrastructure.cluster.x-k8s.io/capw-image-us-east-1-1f22d547: ami-20220a4ac35e746f9
      machinedeployment.clusters.x-k8s.io/desired-replicas: "1"
      machinedeployment.clusters.x-k8s.io/max-replicas: "2"
      machinedeployment.clusters.x-k8s.io/revision: "1"
    creationTimestamp: "2026-12-29T23:39:32Z"
    finalizers:
    - cluster.x-k8s.io/machineset
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: aws
      machine-template-hash: 3311934498-8hblw
      pool: aws
    name: aws-8hblw
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: aws
      uid: 1229dc37-40ce-49d1-ba07-99474040557c
    resourceVersion: "1320"
    uid: 842eb6e1-7476-413f-810e-12bd1400a751
  spec:
    clusterName: prod
    deletion:
      order: Oldest
    replicas: 1
    selector:
      matchLabels:
        cluster.x-k8s.io/cluster-name: prod
        machine-template-hash: 3311934498-8hblw
        pool: aws
    template:
      metadata:
        labels:
          cluster.x-k8s.io/cluster-name: prod
          machine-template-hash: 3311934498-8hblw
          pool: aws
      spec:
        bootstrap:
          configRef:
            apiGroup: bootstrap.cluster.x-k8s.io
            kind: WindowsBootstrapConfigTemplate
            name: aws
        clusterName: prod
        infrastructureRef:
          apiGroup: infrastructure.cluster.x-k8s.io
          kind: WindowsMachineTemplate
          name: aws
        version: v1.34.3
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 1
      reason: NotRemediating
      status: "False"
      type: Remediating
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 1
      reason: NotScalingDown
      status: "False"
      type: ScalingDown
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: NotScalingUp
      status: "False"
      type: ScalingUp
    - lastTransitionTime: "2026-12-29T23:39:53Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: MachinesReady
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 1
      reason: UpToDate
      status: "True"
      type: MachinesUpToDate
    - lastTransitionTime: "2026-12-29T23:39:33Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 1
      reason: NotDeleting
      status: "False"
      type: Deleting
    deprecated:
      v1beta1:
        availableReplicas: 1
        conditions:
        - lastTransitionTime: "2026-12-29T23:39:51Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T23:39:36Z"
          status: "True"
          type: MachinesCreated
        - lastTransitionTime: "2026-12-29T23:39:39Z"
          status: "True"
          type: MachinesReady
        - lastTransitionTime: "2026-12-29T23:39:51Z"
          status: "True"
          type: Resized
        fullyLabeledReplicas: 1
        readyReplicas: 1
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    selector: cluster.x-k8s.io/cluster-name=prod,machine-template-hash=3311934498-8hblw,pool=aws
    upToDateReplicas: 1
    versions:
    - replicas: 1
      version: v1.34.3
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata:
    annotations:
      cluster.x-k8s.io/disable-machine-create: "false"
      infrastructure.cluster.x-k8s.io/capw-image-westeurope-08a79865: MicrosoftWindowsServer:windowsserver2022:2022-datacenter-core-g2:20348.4052.250808
      machinedeployment.clusters.x-k8s.io/desired-replicas: "1"
      machinedeployment.clusters.x-k8s.io/max-replicas: "2"
      machinedeployment.clusters.x-k8s.io/revision: "1"
    creationTimestamp: "2026-12-29T23:39:32Z"
    finalizers:
    - cluster.x-k8s.io/machineset
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: azure
      machine-template-hash: 780159038-7l92h
      pool: azure
    name: azure-7l92h
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: azure
      uid: 2bc9a3f3-0a8c-4e7a-b744-684b2615202a
    resourceVersion: "1331"
    uid: 0a099e9a-d7df-49e4-9758-d0c83a2061b0
  spec:
    clusterName: prod
    deletion:
      order: Oldest
    replicas: 1
    selector:
      matchLabels:
        cluster.x-k8s.io/cluster-name: prod
        machine-template-hash: 780159038-7l92h
        pool: azure
    template:
      metadata:
        labels:
          cluster.x-k8s.io/cluster-name: prod
          machine-template-hash: 780159038-7l92h
          pool: azure
      spec:
        bootstrap:
          configRef:
            apiGroup: bootstrap.cluster.x-k8s.io
            kind: WindowsBootstrapConfigTemplate
            name: azure
        clusterName: prod
        failureDomain: "2"
        infrastructureRef:
          apiGroup: infrastructure.cluster.x-k8s.io
          kind: WindowsMachineTemplate
          name: azure
        version: v1.34.3
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: ""
      observedGeneration: 1
      reason: NotRemediating
      status: "False"
      type: Remediating
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: ""
      observedGeneration: 1
      reason: NotScalingDown
      status: "False"
      type: ScalingDown
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: NotScalingUp
      status: "False"
      type: ScalingUp
    - lastTransitionTime: "2026-12-29T23:39:55Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: MachinesReady
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: ""
      observedGeneration: 1
      reason: UpToDate
      status: "True"
      type: MachinesUpToDate
    - lastTransitionTime: "2026-12-29T23:39:33Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: ""
      observedGeneration: 1
      reason: NotDeleting
      status: "False"
      type: Deleting
    deprecated:
      v1beta1:
        availableReplicas: 1
        conditions:
        - lastTransitionTime: "2026-12-29T23:39:54Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T23:39:36Z"
          status: "True"
          type: MachinesCreated
        - lastTransitionTime: "2026-12-29T23:39:41Z"
          status: "True"
          type: MachinesReady
        - lastTransitionTime: "2026-12-29T23:39:54Z"
          status: "True"
          type: Resized
        fullyLabeledReplicas: 1
        readyReplicas: 1
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    selector: cluster.x-k8s.io/cluster-name=prod,machine-template-hash=780159038-7l92h,pool=azure
    upToDateReplicas: 1
    versions:
    - replicas: 1
      version: v1.34.3
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata:
    annotations:
      cluster.x-k8s.io/disable-machine-create: "false"
      machinedeployment.clusters.x-k8s.io/desired-replicas: "1"
      machinedeployment.clusters.x-k8s.io/max-replicas: "2"
      machinedeployment.clusters.x-k8s.io/revision: "1"
    creationTimestamp: "2026-12-29T23:39:32Z"
    finalizers:
    - cluster.x-k8s.io/machineset
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: edge
      machine-template-hash: 1679070742-pqsf6
      pool: edge
    name: edge-pqsf6
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: edge
      uid: 52849615-1289-4dbd-af55-3e51548b184a
    resourceVersion: "1665"
    uid: 3ea8f224-a721-4e22-b7a2-855ae834713d
  spec:
    clusterName: prod
    deletion:
      order: Oldest
    replicas: 1
    selector:
      matchLabels:
        cluster.x-k8s.io/cluster-name: prod
        machine-template-hash: 1679070742-pqsf6
        pool: edge
    template:
      metadata:
        labels:
          cluster.x-k8s.io/cluster-name: prod
          machine-template-hash: 1679070742-pqsf6
          pool: edge
      spec:
        bootstrap:
          configRef:
            apiGroup: bootstrap.cluster.x-k8s.io
            kind: WindowsBootstrapConfigTemplate
            name: edge
        clusterName: prod
        infrastructureRef:
          apiGroup: infrastructure.cluster.x-k8s.io
          kind: WindowsMachineTemplate
          name: edge
        version: v1.34.3
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 1
      reason: NotRemediating
      status: "False"
      type: Remediating
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 1
      reason: NotScalingDown
      status: "False"
      type: ScalingDown
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: NotScalingUp
      status: "False"
      type: ScalingUp
    - lastTransitionTime: "2026-12-29T23:40:20Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: MachinesReady
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 1
      reason: UpToDate
      status: "True"
      type: MachinesUpToDate
    - lastTransitionTime: "2026-12-29T23:39:33Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 1
      reason: NotDeleting
      status: "False"
      type: Deleting
    deprecated:
      v1beta1:
        availableReplicas: 1
        conditions:
        - lastTransitionTime: "2026-12-29T23:40:20Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T23:39:36Z"
          status: "True"
          type: MachinesCreated
        - lastTransitionTime: "2026-12-29T23:39:44Z"
          status: "True"
          type: MachinesReady
        - lastTransitionTime: "2026-12-29T23:40:20Z"
          status: "True"
          type: Resized
        fullyLabeledReplicas: 1
        readyReplicas: 1
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    selector: cluster.x-k8s.io/cluster-name=prod,machine-template-hash=1679070742-pqsf6,pool=edge
    upToDateReplicas: 1
    versions:
    - replicas: 1
      version: v1.34.3
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata:
    annotations:
      cluster.x-k8s.io/disable-machine-create: "false"
      machinedeployment.clusters.x-k8s.io/desired-replicas: "1"
      machinedeployment.clusters.x-k8s.io/max-replicas: "2"
      machinedeployment.clusters.x-k8s.io/revision: "1"
    creationTimestamp: "2026-12-29T23:39:32Z"
    finalizers:
    - cluster.x-k8s.io/machineset
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: late
      machine-template-hash: 707032924-hvnqb
      pool: late
    name: late-hvnqb
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: late
      uid: b63ee743-3aad-4fbb-96d7-5d0a369cad6f
    resourceVersion: "1798"
    uid: 39a7f5d6-58bc-482e-9439-54742c203444
  spec:
    clusterName: prod
    deletion:
      order: Oldest
    replicas: 1
    selector:
      matchLabels:
        cluster.x-k8s.io/cluster-name: prod
        machine-template-hash: 707032924-hvnqb
        pool: late
    template:
      metadata:
        labels:
          cluster.x-k8s.io/cluster-name: prod
          machine-template-hash: 707032924-hvnqb
          pool: late
      spec:
        bootstrap:
          configRef:
            apiGroup: bootstrap.cluster.x-k8s.io
            kind: WindowsBootstrapConfigTemplate
            name: late
        clusterName: prod
        infrastructureRef:
          apiGroup: infrastructure.cluster.x-k8s.io
          kind: WindowsMachineTemplate
          name: late
        version: v1.34.3
  status:
    availableReplicas: 0
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: Machine late-hvnqb-bw84j is not healthy (not to be remediated by MachineSet)
      observedGeneration: 1
      reason: NotRemediating
      status: "False"
      type: Remediating
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: ""
      observedGeneration: 1
      reason: NotScalingDown
      status: "False"
      type: ScalingDown
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: NotScalingUp
      status: "False"
      type: ScalingUp
    - lastTransitionTime: "2026-12-29T23:40:27Z"
      message: |-
        * Machine late-hvnqb-bw84j:
          * BootstrapConfigReady:
            * Step postJoin/agent failed: The hook exited with code 1.
            * End of the log:
            * Step postJoin/agent
            * Writing C:\ProgramData\capw\hooks\postJoin-agent.ps1
            * Line 1: The licence server said no
          * NodeHealthy:
            * Node.Ready: container runtime network not ready: cni plugin not initialized
          * HealthCheckSucceeded:
            * Health check failed:
                * Condition BootstrapConfigReady on Machine is reporting status False with reason StepFailed for more than 0s
      observedGeneration: 1
      reason: NotReady
      status: "False"
      type: MachinesReady
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: ""
      observedGeneration: 1
      reason: UpToDate
      status: "True"
      type: MachinesUpToDate
    - lastTransitionTime: "2026-12-29T23:39:33Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: ""
      observedGeneration: 1
      reason: NotDeleting
      status: "False"
      type: Deleting
    deprecated:
      v1beta1:
        availableReplicas: 0
        conditions:
        - lastTransitionTime: "2026-12-29T23:40:37Z"
          message: 0 of 1 completed
          reason: UnhealthyMachine @ Machine/late-hvnqb-bw84j
          severity: Warning
          status: "False"
          type: Ready
        - lastTransitionTime: "2026-12-29T23:39:36Z"
          status: "True"
          type: MachinesCreated
        - lastTransitionTime: "2026-12-29T23:40:37Z"
          message: 0 of 1 completed
          reason: UnhealthyMachine @ Machine/late-hvnqb-bw84j
          severity: Warning
          status: "False"
          type: MachinesReady
        - lastTransitionTime: "2026-12-29T23:40:25Z"
          status: "True"
          type: Resized
        fullyLabeledReplicas: 1
        readyReplicas: 0
    observedGeneration: 1
    readyReplicas: 0
    replicas: 1
    selector: cluster.x-k8s.io/cluster-name=prod,machine-template-hash=707032924-hvnqb,pool=late
    upToDateReplicas: 1
    versions:
    - replicas: 1
      version: v1.34.3
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata:
    annotations:
      cluster.x-k8s.io/disable-machine-create: "false"
      machinedeployment.clusters.x-k8s.io/desired-replicas: "1"
      machinedeployment.clusters.x-k8s.io/max-replicas: "2"
      machinedeployment.clusters.x-k8s.io/revision: "1"
    creationTimestamp: "2026-12-29T23:39:32Z"
    finalizers:
    - cluster.x-k8s.io/machineset
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: racks
      machine-template-hash: 4152258912-nwg7j
      pool: racks
    name: racks-nwg7j
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: racks
      uid: 0ff3fb75-70eb-4e45-a4ab-dfd0a7415e5e
    resourceVersion: "1701"
    uid: 6b63eb1f-58af-436d-bdad-7d91c4529c3e
  spec:
    clusterName: prod
    deletion:
      order: Oldest
    replicas: 1
    selector:
      matchLabels:
        cluster.x-k8s.io/cluster-name: prod
        machine-template-hash: 4152258912-nwg7j
        pool: racks
    template:
      metadata:
        labels:
          cluster.x-k8s.io/cluster-name: prod
          machine-template-hash: 4152258912-nwg7j
          pool: racks
      spec:
        bootstrap:
          configRef:
            apiGroup: bootstrap.cluster.x-k8s.io
            kind: WindowsBootstrapConfigTemplate
            name: racks
        clusterName: prod
        infrastructureRef:
          apiGroup: infrastructure.cluster.x-k8s.io
          kind: WindowsHostMachineTemplate
          name: racks
        version: v1.34.3
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: ""
      observedGeneration: 1
      reason: NotRemediating
      status: "False"
      type: Remediating
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: ""
      observedGeneration: 1
      reason: NotScalingDown
      status: "False"
      type: ScalingDown
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: NotScalingUp
      status: "False"
      type: ScalingUp
    - lastTransitionTime: "2026-12-29T23:40:23Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: MachinesReady
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: ""
      observedGeneration: 1
      reason: UpToDate
      status: "True"
      type: MachinesUpToDate
    - lastTransitionTime: "2026-12-29T23:39:33Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: ""
      observedGeneration: 1
      reason: NotDeleting
      status: "False"
      type: Deleting
    deprecated:
      v1beta1:
        availableReplicas: 1
        conditions:
        - lastTransitionTime: "2026-12-29T23:40:21Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T23:39:36Z"
          status: "True"
          type: MachinesCreated
        - lastTransitionTime: "2026-12-29T23:39:43Z"
          status: "True"
          type: MachinesReady
        - lastTransitionTime: "2026-12-29T23:40:21Z"
          status: "True"
          type: Resized
        fullyLabeledReplicas: 1
        readyReplicas: 1
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    selector: cluster.x-k8s.io/cluster-name=prod,machine-template-hash=4152258912-nwg7j,pool=racks
    upToDateReplicas: 1
    versions:
    - replicas: 1
      version: v1.34.3
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata:
    annotations:
      cluster.x-k8s.io/disable-machine-create: "false"
      machinedeployment.clusters.x-k8s.io/desired-replicas: "1"
      machinedeployment.clusters.x-k8s.io/max-replicas: "2"
      machinedeployment.clusters.x-k8s.io/revision: "1"
    creationTimestamp: "2026-12-29T23:39:32Z"
    finalizers:
    - cluster.x-k8s.io/machineset
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: vsphere
      machine-template-hash: 170710678-lj4bn
      pool: vsphere
    name: vsphere-lj4bn
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: vsphere
      uid: 73237169-a4da-4469-ad1f-eec02670352b
    resourceVersion: "1322"
    uid: 3facfcb8-74c8-467d-ba2b-4a76c331aa19
  spec:
    clusterName: prod
    deletion:
      order: Oldest
    replicas: 1
    selector:
      matchLabels:
        cluster.x-k8s.io/cluster-name: prod
        machine-template-hash: 170710678-lj4bn
        pool: vsphere
    template:
      metadata:
        labels:
          cluster.x-k8s.io/cluster-name: prod
          machine-template-hash: 170710678-lj4bn
          pool: vsphere
      spec:
        bootstrap:
          configRef:
            apiGroup: bootstrap.cluster.x-k8s.io
            kind: WindowsBootstrapConfigTemplate
            name: vsphere
        clusterName: prod
        infrastructureRef:
          apiGroup: infrastructure.cluster.x-k8s.io
          kind: WindowsMachineTemplate
          name: vsphere
        version: v1.34.3
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 1
      reason: NotRemediating
      status: "False"
      type: Remediating
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 1
      reason: NotScalingDown
      status: "False"
      type: ScalingDown
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: NotScalingUp
      status: "False"
      type: ScalingUp
    - lastTransitionTime: "2026-12-29T23:39:54Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: MachinesReady
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 1
      reason: UpToDate
      status: "True"
      type: MachinesUpToDate
    - lastTransitionTime: "2026-12-29T23:39:33Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 1
      reason: NotDeleting
      status: "False"
      type: Deleting
    deprecated:
      v1beta1:
        availableReplicas: 1
        conditions:
        - lastTransitionTime: "2026-12-29T23:39:50Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T23:39:36Z"
          status: "True"
          type: MachinesCreated
        - lastTransitionTime: "2026-12-29T23:39:46Z"
          status: "True"
          type: MachinesReady
        - lastTransitionTime: "2026-12-29T23:39:50Z"
          status: "True"
          type: Resized
        fullyLabeledReplicas: 1
        readyReplicas: 1
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    selector: cluster.x-k8s.io/cluster-name=prod,machine-template-hash=170710678-lj4bn,pool=vsphere
    upToDateReplicas: 1
    versions:
    - replicas: 1
      version: v1.34.3
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    creationTimestamp: "2026-12-29T23:39:34Z"
    finalizers:
    - machine.cluster.x-k8s.io
    generation: 3
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: aws
      cluster.x-k8s.io/set-name: aws-8hblw
      machine-template-hash: 3311934498-8hblw
      pool: aws
    name: aws-8hblw-bdb9l
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: aws-8hblw
      uid: 842eb6e1-7476-413f-810e-12bd1400a751
    resourceVersion: "1265"
    uid: 7567b57d-88ba-4a9b-931b-af58278867fe
  spec:
    bootstrap:
      configRef:
        apiGroup: bootstrap.cluster.x-k8s.io
        kind: WindowsBootstrapConfig
        name: aws-8hblw-bdb9l
      dataSecretName: aws-8hblw-bdb9l
    clusterName: prod
    deletion:
      nodeDeletionTimeoutSeconds: 10
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: WindowsMachine
      name: aws-8hblw-bdb9l
    providerID: aws:///us-east-1a/i-b8b0c0b018ce97b88
    version: v1.34.3
  status:
    addresses:
    - address: 198.18.129.2
      type: InternalIP
    - address: ip-198-18-129-2.ec2.internal
      type: InternalDNS
    - address: 54.214.113.242
      type: ExternalIP
    - address: ec2-54-214-113-242.compute-1.amazonaws.com
      type: ExternalDNS
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:50Z"
      message: ""
      observedGeneration: 3
      reason: Available
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T23:39:50Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 3
      reason: UpToDate
      status: "True"
      type: UpToDate
    - lastTransitionTime: "2026-12-29T23:39:49Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: BootstrapConfigReady
    - lastTransitionTime: "2026-12-29T23:39:40Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: InfrastructureReady
    - lastTransitionTime: "2026-12-29T23:39:45Z"
      message: ""
      observedGeneration: 3
      reason: NodeHealthy
      status: "True"
      type: NodeHealthy
    - lastTransitionTime: "2026-12-29T23:39:39Z"
      message: ""
      observedGeneration: 3
      reason: NodeReady
      status: "True"
      type: NodeReady
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 3
      reason: NotUpdating
      status: "False"
      type: Updating
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 3
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 3
      reason: NotDeleting
      status: "False"
      type: Deleting
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T23:39:38Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T23:39:38Z"
          status: "True"
          type: BootstrapReady
        - lastTransitionTime: "2026-12-29T23:39:42Z"
          reason: Ready
          status: "True"
          type: InfrastructureReady
        - lastTransitionTime: "2026-12-29T23:39:45Z"
          status: "True"
          type: NodeHealthy
    failureDomain: us-east-1a
    initialization:
      bootstrapDataSecretCreated: true
      infrastructureProvisioned: true
    lastUpdated: "2026-12-29T23:39:45Z"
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
    nodeRef:
      name: ip-198-18-129-2.ec2.internal
    observedGeneration: 3
    phase: Running
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    creationTimestamp: "2026-12-29T23:39:35Z"
    finalizers:
    - machine.cluster.x-k8s.io
    generation: 3
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: azure
      cluster.x-k8s.io/set-name: azure-7l92h
      machine-template-hash: 780159038-7l92h
      pool: azure
    name: azure-7l92h-qf6vp
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: azure-7l92h
      uid: 0a099e9a-d7df-49e4-9758-d0c83a2061b0
    resourceVersion: "1326"
    uid: 777e34da-b13d-4255-80f7-4f918563a75d
  spec:
    bootstrap:
      configRef:
        apiGroup: bootstrap.cluster.x-k8s.io
        kind: WindowsBootstrapConfig
        name: azure-7l92h-qf6vp
      dataSecretName: azure-7l92h-qf6vp
    clusterName: prod
    deletion:
      nodeDeletionTimeoutSeconds: 10
    failureDomain: "2"
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: WindowsMachine
      name: azure-7l92h-qf6vp
    providerID: azure:///subscriptions/5d1c0a52-7a3e-4f0b-9c57-2f6a1b8e4d10/resourceGroups/capw-nodes/providers/Microsoft.Compute/virtualMachines/azure-6mnbdg56
    version: v1.34.3
  status:
    addresses:
    - address: 198.18.0.19
      type: InternalIP
    - address: azure-6mnbdg56
      type: Hostname
    - address: 198.19.0.8
      type: ExternalIP
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:54Z"
      message: ""
      observedGeneration: 3
      reason: Available
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T23:39:54Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 3
      reason: UpToDate
      status: "True"
      type: UpToDate
    - lastTransitionTime: "2026-12-29T23:39:54Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: BootstrapConfigReady
    - lastTransitionTime: "2026-12-29T23:39:49Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: InfrastructureReady
    - lastTransitionTime: "2026-12-29T23:39:51Z"
      message: ""
      observedGeneration: 3
      reason: NodeHealthy
      status: "True"
      type: NodeHealthy
    - lastTransitionTime: "2026-12-29T23:39:45Z"
      message: ""
      observedGeneration: 3
      reason: NodeReady
      status: "True"
      type: NodeReady
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 3
      reason: NotUpdating
      status: "False"
      type: Updating
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: ""
      observedGeneration: 3
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 3
      reason: NotDeleting
      status: "False"
      type: Deleting
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T23:39:38Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T23:39:38Z"
          status: "True"
          type: BootstrapReady
        - lastTransitionTime: "2026-12-29T23:39:51Z"
          reason: Ready
          status: "True"
          type: InfrastructureReady
        - lastTransitionTime: "2026-12-29T23:39:51Z"
          status: "True"
          type: NodeHealthy
    failureDomain: "2"
    initialization:
      bootstrapDataSecretCreated: true
      infrastructureProvisioned: true
    lastUpdated: "2026-12-29T23:39:51Z"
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
    nodeRef:
      name: azure-6mnbdg56
    observedGeneration: 3
    phase: Running
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-edge-site: shop
      cluster.x-k8s.io/skip-remediation: WindowsEdgeSite
    creationTimestamp: "2026-12-29T23:39:34Z"
    finalizers:
    - machine.cluster.x-k8s.io
    generation: 3
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: edge
      cluster.x-k8s.io/set-name: edge-pqsf6
      machine-template-hash: 1679070742-pqsf6
      pool: edge
    name: edge-pqsf6-xnlwn
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: edge-pqsf6
      uid: 3ea8f224-a721-4e22-b7a2-855ae834713d
    resourceVersion: "1657"
    uid: c6428e25-f467-4ac2-8b1f-e1dce40dbdc2
  spec:
    bootstrap:
      configRef:
        apiGroup: bootstrap.cluster.x-k8s.io
        kind: WindowsBootstrapConfig
        name: edge-pqsf6-xnlwn
      dataSecretName: edge-pqsf6-xnlwn
    clusterName: prod
    deletion:
      nodeDeletionTimeoutSeconds: 10
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: WindowsMachine
      name: edge-pqsf6-xnlwn
    providerID: vsphere://bfb361ba-3ee6-52e5-93ad-7199c543987d
    version: v1.34.3
  status:
    addresses:
    - address: 198.18.0.18
      type: InternalIP
    - address: edge-p-7sdvf7ut
      type: Hostname
    conditions:
    - lastTransitionTime: "2026-12-29T23:40:20Z"
      message: ""
      observedGeneration: 3
      reason: Available
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T23:40:20Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 3
      reason: UpToDate
      status: "True"
      type: UpToDate
    - lastTransitionTime: "2026-12-29T23:40:20Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: BootstrapConfigReady
    - lastTransitionTime: "2026-12-29T23:39:44Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: InfrastructureReady
    - lastTransitionTime: "2026-12-29T23:40:20Z"
      message: ""
      observedGeneration: 3
      reason: NodeHealthy
      status: "True"
      type: NodeHealthy
    - lastTransitionTime: "2026-12-29T23:40:20Z"
      message: ""
      observedGeneration: 3
      reason: NodeReady
      status: "True"
      type: NodeReady
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 3
      reason: NotUpdating
      status: "False"
      type: Updating
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 3
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 3
      reason: NotDeleting
      status: "False"
      type: Deleting
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T23:39:40Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T23:39:40Z"
          status: "True"
          type: BootstrapReady
        - lastTransitionTime: "2026-12-29T23:39:45Z"
          reason: Ready
          status: "True"
          type: InfrastructureReady
        - lastTransitionTime: "2026-12-29T23:40:20Z"
          status: "True"
          type: NodeHealthy
    initialization:
      bootstrapDataSecretCreated: true
      infrastructureProvisioned: true
    lastUpdated: "2026-12-29T23:40:18Z"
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
    nodeRef:
      name: edge-p-7sdvf7ut
    observedGeneration: 3
    phase: Running
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    creationTimestamp: "2026-12-29T23:39:35Z"
    finalizers:
    - machine.cluster.x-k8s.io
    generation: 3
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: late
      cluster.x-k8s.io/set-name: late-hvnqb
      machine-template-hash: 707032924-hvnqb
      pool: late
    name: late-hvnqb-bw84j
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: late-hvnqb
      uid: 39a7f5d6-58bc-482e-9439-54742c203444
    resourceVersion: "1795"
    uid: 80ff1086-e981-4cea-8064-21657e62145f
  spec:
    bootstrap:
      configRef:
        apiGroup: bootstrap.cluster.x-k8s.io
        kind: WindowsBootstrapConfig
        name: late-hvnqb-bw84j
      dataSecretName: late-hvnqb-bw84j
    clusterName: prod
    deletion:
      nodeDeletionTimeoutSeconds: 10
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: WindowsMachine
      name: late-hvnqb-bw84j
    providerID: vsphere://7b3cf481-cac9-523a-bc96-decf998ed060
    version: v1.34.3
  status:
    addresses:
    - address: 198.18.0.17
      type: InternalIP
    - address: late-h-eleeb7qs
      type: Hostname
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 3
      reason: NotReady
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-29T23:40:27Z"
      message: |-
        * BootstrapConfigReady:
          * Step postJoin/agent failed: The hook exited with code 1.
          * End of the log:
          * Step postJoin/agent
          * Writing C:\ProgramData\capw\hooks\postJoin-agent.ps1
          * Line 1: The licence server said no
        * NodeHealthy:
          * Node.Ready: container runtime network not ready: cni plugin not initialized
        * HealthCheckSucceeded:
          * Health check failed:
              * Condition BootstrapConfigReady on Machine is reporting status False with reason StepFailed for more than 0s
      observedGeneration: 3
      reason: NotReady
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 3
      reason: UpToDate
      status: "True"
      type: UpToDate
    - lastTransitionTime: "2026-12-29T23:40:27Z"
      message: |-
        Step postJoin/agent failed: The hook exited with code 1.
        End of the log:
        Step postJoin/agent
        Writing C:\ProgramData\capw\hooks\postJoin-agent.ps1
        Line 1: The licence server said no
      observedGeneration: 3
      reason: StepFailed
      status: "False"
      type: BootstrapConfigReady
    - lastTransitionTime: "2026-12-29T23:39:44Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: InfrastructureReady
    - lastTransitionTime: "2026-12-29T23:40:27Z"
      message: '* Node.Ready: container runtime network not ready: cni plugin not
        initialized'
      observedGeneration: 3
      reason: NodeNotHealthy
      status: "False"
      type: NodeHealthy
    - lastTransitionTime: "2026-12-29T23:40:27Z"
      message: '* Node.Ready: container runtime network not ready: cni plugin not
        initialized'
      observedGeneration: 3
      reason: NodeNotReady
      status: "False"
      type: NodeReady
    - lastTransitionTime: "2026-12-29T23:40:37Z"
      message: |-
        Health check failed:
          * Condition BootstrapConfigReady on Machine is reporting status False with reason StepFailed for more than 0s
      observedGeneration: 3
      reason: UnhealthyMachine
      status: "False"
      type: HealthCheckSucceeded
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 3
      reason: NotUpdating
      status: "False"
      type: Updating
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: ""
      observedGeneration: 3
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 3
      reason: NotDeleting
      status: "False"
      type: Deleting
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T23:40:37Z"
          message: Condition BootstrapConfigReady on Machine is reporting status False
            with reason StepFailed for more than 0s
          reason: UnhealthyMachine
          severity: Warning
          status: "False"
          type: Ready
        - lastTransitionTime: "2026-12-29T23:39:40Z"
          status: "True"
          type: BootstrapReady
        - lastTransitionTime: "2026-12-29T23:40:37Z"
          message: Condition BootstrapConfigReady on Machine is reporting status False
            with reason StepFailed for more than 0s
          reason: UnhealthyMachine
          severity: Warning
          status: "False"
          type: HealthCheckSucceeded
        - lastTransitionTime: "2026-12-29T23:39:46Z"
          reason: Ready
          status: "True"
          type: InfrastructureReady
        - lastTransitionTime: "2026-12-29T23:40:27Z"
          message: Node condition Ready is False
          reason: NodeConditionsFailed
          severity: Warning
          status: "False"
          type: NodeHealthy
    initialization:
      bootstrapDataSecretCreated: true
      infrastructureProvisioned: true
    lastUpdated: "2026-12-29T23:40:24Z"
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
    nodeRef:
      name: late-h-eleeb7qs
    observedGeneration: 3
    phase: Running
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    creationTimestamp: "2026-12-29T23:39:35Z"
    finalizers:
    - machine.cluster.x-k8s.io
    generation: 3
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: racks
      cluster.x-k8s.io/set-name: racks-nwg7j
      machine-template-hash: 4152258912-nwg7j
      pool: racks
    name: racks-nwg7j-rs47p
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: racks-nwg7j
      uid: 6b63eb1f-58af-436d-bdad-7d91c4529c3e
    resourceVersion: "1692"
    uid: b1fafd71-6716-4195-bd4d-fb847706f146
  spec:
    bootstrap:
      configRef:
        apiGroup: bootstrap.cluster.x-k8s.io
        kind: WindowsBootstrapConfig
        name: racks-nwg7j-rs47p
      dataSecretName: racks-nwg7j-rs47p
    clusterName: prod
    deletion:
      nodeDeletionTimeoutSeconds: 10
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: WindowsHostMachine
      name: racks-nwg7j-rs47p
    providerID: capw://default/racks-nwg7j-rs47p
    version: v1.34.3
  status:
    addresses:
    - address: 198.18.0.14
      type: InternalIP
    conditions:
    - lastTransitionTime: "2026-12-29T23:40:22Z"
      message: ""
      observedGeneration: 3
      reason: Available
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T23:40:22Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:37Z"
      message: ""
      observedGeneration: 3
      reason: UpToDate
      status: "True"
      type: UpToDate
    - lastTransitionTime: "2026-12-29T23:40:21Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: BootstrapConfigReady
    - lastTransitionTime: "2026-12-29T23:39:55Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: InfrastructureReady
    - lastTransitionTime: "2026-12-29T23:40:21Z"
      message: ""
      observedGeneration: 3
      reason: NodeHealthy
      status: "True"
      type: NodeHealthy
    - lastTransitionTime: "2026-12-29T23:40:20Z"
      message: ""
      observedGeneration: 3
      reason: NodeReady
      status: "True"
      type: NodeReady
    - lastTransitionTime: "2026-12-29T23:39:37Z"
      message: ""
      observedGeneration: 3
      reason: NotUpdating
      status: "False"
      type: Updating
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: ""
      observedGeneration: 3
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-29T23:39:37Z"
      message: ""
      observedGeneration: 3
      reason: NotDeleting
      status: "False"
      type: Deleting
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T23:39:40Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T23:39:40Z"
          status: "True"
          type: BootstrapReady
        - lastTransitionTime: "2026-12-29T23:39:55Z"
          reason: Ready
          status: "True"
          type: InfrastructureReady
        - lastTransitionTime: "2026-12-29T23:40:21Z"
          status: "True"
          type: NodeHealthy
    initialization:
      bootstrapDataSecretCreated: true
      infrastructureProvisioned: true
    lastUpdated: "2026-12-29T23:40:20Z"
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
    nodeRef:
      name: racks-oc7jvma7
    observedGeneration: 3
    phase: Running
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    creationTimestamp: "2026-12-29T23:39:34Z"
    finalizers:
    - machine.cluster.x-k8s.io
    generation: 3
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: vsphere
      cluster.x-k8s.io/set-name: vsphere-lj4bn
      machine-template-hash: 170710678-lj4bn
      pool: vsphere
    name: vsphere-lj4bn-tzcxb
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: vsphere-lj4bn
      uid: 3facfcb8-74c8-467d-ba2b-4a76c331aa19
    resourceVersion: "1290"
    uid: b72cfdfa-6453-4b8f-a0ad-b3edf6f136bc
  spec:
    bootstrap:
      configRef:
        apiGroup: bootstrap.cluster.x-k8s.io
        kind: WindowsBootstrapConfig
        name: vsphere-lj4bn-tzcxb
      dataSecretName: vsphere-lj4bn-tzcxb
    clusterName: prod
    deletion:
      nodeDeletionTimeoutSeconds: 10
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: WindowsMachine
      name: vsphere-lj4bn-tzcxb
    providerID: vsphere://b141d807-1ac7-5ca6-9480-0aee5e12eeab
    version: v1.34.3
  status:
    addresses:
    - address: 198.18.0.16
      type: InternalIP
    - address: win-00000000015
      type: Hostname
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:51Z"
      message: ""
      observedGeneration: 3
      reason: Available
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T23:39:51Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 3
      reason: UpToDate
      status: "True"
      type: UpToDate
    - lastTransitionTime: "2026-12-29T23:39:51Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: BootstrapConfigReady
    - lastTransitionTime: "2026-12-29T23:39:42Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: InfrastructureReady
    - lastTransitionTime: "2026-12-29T23:39:44Z"
      message: ""
      observedGeneration: 3
      reason: NodeHealthy
      status: "True"
      type: NodeHealthy
    - lastTransitionTime: "2026-12-29T23:39:40Z"
      message: ""
      observedGeneration: 3
      reason: NodeReady
      status: "True"
      type: NodeReady
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 3
      reason: NotUpdating
      status: "False"
      type: Updating
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 3
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 3
      reason: NotDeleting
      status: "False"
      type: Deleting
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-29T23:39:40Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-29T23:39:40Z"
          status: "True"
          type: BootstrapReady
        - lastTransitionTime: "2026-12-29T23:39:44Z"
          reason: Ready
          status: "True"
          type: InfrastructureReady
        - lastTransitionTime: "2026-12-29T23:39:44Z"
          status: "True"
          type: NodeHealthy
    initialization:
      bootstrapDataSecretCreated: true
      infrastructureProvisioned: true
    lastUpdated: "2026-12-29T23:39:48Z"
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
    nodeRef:
      name: vspher-qd5f6ldt
    observedGeneration: 3
    phase: Running
- apiVersion: v1
  data:
    AccessKeyID: cmVtb3ZlZA==
    SecretAccessKey: cmVtb3ZlZA==
  kind: Secret
  metadata:
    creationTimestamp: "2026-12-29T23:39:29Z"
    finalizers:
    - infrastructure.cluster.x-k8s.io/windowsmachine
    labels:
      clusterctl.cluster.x-k8s.io/move: ""
      infrastructure.cluster.x-k8s.io/capw-credentials: ""
    name: aws
    namespace: default
    resourceVersion: "820"
    uid: 3adb4c4a-e718-4c8c-8416-25e063770c53
  type: Opaque
- apiVersion: v1
  data:
    value: cmVtb3ZlZA==
  kind: Secret
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-token-life: '{"issueTime":"2026-12-29T23:39:36Z","expirationTime":"2026-12-30T23:39:36Z"}'
    creationTimestamp: "2026-12-29T23:39:36Z"
    labels:
      cluster.x-k8s.io/cluster-name: prod
    name: aws-8hblw-bdb9l
    namespace: default
    ownerReferences:
    - apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: WindowsBootstrapConfig
      name: aws-8hblw-bdb9l
      uid: 75e43a20-fd87-49f1-aed4-8e91b115dfc5
    resourceVersion: "933"
    uid: 786affe1-83e2-4e9c-b8ff-f4b14000885e
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  data:
    clientID: cmVtb3ZlZA==
    clientSecret: cmVtb3ZlZA==
    tenantID: cmVtb3ZlZA==
  kind: Secret
  metadata:
    creationTimestamp: "2026-12-29T23:39:29Z"
    finalizers:
    - infrastructure.cluster.x-k8s.io/windowsmachine
    labels:
      clusterctl.cluster.x-k8s.io/move: ""
      infrastructure.cluster.x-k8s.io/capw-credentials: ""
    name: azure
    namespace: default
    resourceVersion: "834"
    uid: c40a9b11-9380-4042-b207-ff3730ea8e0a
  type: Opaque
- apiVersion: v1
  data:
    value: cmVtb3ZlZA==
  kind: Secret
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-token-life: '{"issueTime":"2026-12-29T23:39:36Z","expirationTime":"2026-12-30T23:39:36Z"}'
    creationTimestamp: "2026-12-29T23:39:37Z"
    labels:
      cluster.x-k8s.io/cluster-name: prod
    name: azure-7l92h-qf6vp
    namespace: default
    ownerReferences:
    - apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: WindowsBootstrapConfig
      name: azure-7l92h-qf6vp
      uid: 0a7113ad-78fb-4d58-b333-8e6658cc9010
    resourceVersion: "955"
    uid: 4e597ce3-8187-4035-8ee8-d536e754358e
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  data:
    password: cmVtb3ZlZA==
    username: cmVtb3ZlZA==
  kind: Secret
  metadata:
    creationTimestamp: "2026-12-29T23:39:39Z"
    labels:
      cluster.x-k8s.io/cluster-name: prod
    name: azure-7l92h-qf6vp-admin
    namespace: default
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: WindowsMachine
      name: azure-7l92h-qf6vp
      uid: e3401bf7-ce4e-426f-a1aa-fe34a30286dc
    resourceVersion: "1056"
    uid: dbe3ffa2-f0e7-4d7c-bdc3-163867992adc
  type: kubernetes.io/basic-auth
- apiVersion: v1
  data:
    value: cmVtb3ZlZA==
  kind: Secret
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-token-life: '{"issueTime":"2026-12-29T23:39:37Z","expirationTime":"2026-12-30T23:39:37Z"}'
    creationTimestamp: "2026-12-29T23:39:37Z"
    labels:
      cluster.x-k8s.io/cluster-name: prod
    name: edge-pqsf6-xnlwn
    namespace: default
    ownerReferences:
    - apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: WindowsBootstrapConfig
      name: edge-pqsf6-xnlwn
      uid: 32a52634-aeae-4d91-8c2a-c513f11e71dc
    resourceVersion: "993"
    uid: e0d6cb2f-2662-4ac6-9182-21d005221ffd
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  data:
    value: cmVtb3ZlZA==
  kind: Secret
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-token-life: '{"issueTime":"2026-12-29T23:39:37Z","expirationTime":"2026-12-30T23:39:37Z"}'
    creationTimestamp: "2026-12-29T23:39:37Z"
    labels:
      cluster.x-k8s.io/cluster-name: prod
    name: late-hvnqb-bw84j
    namespace: default
    ownerReferences:
    - apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: WindowsBootstrapConfig
      name: late-hvnqb-bw84j
      uid: 2531d8ae-4499-41a7-bf47-8ed2bcff7c5b
    resourceVersion: "997"
    uid: 4fa51d0b-a0b8-4108-850f-235e0a1a7623
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  data:
    value: cmVtb3ZlZA==
  kind: Secret
  metadata:
    creationTimestamp: "2026-12-29T23:39:21Z"
    finalizers:
    - bootstrap.cluster.x-k8s.io/windowsbootstrapconfig
    labels:
      cluster.x-k8s.io/cluster-name: prod
    name: prod-kubeconfig
    namespace: default
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: WindowsAttachedCluster
      name: prod
      uid: 0229e2f9-c840-4f51-a02d-2145000383db
    resourceVersion: "808"
    uid: b2bca3a8-4872-4c2f-b4d7-7f2d74e54019
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  data:
    value: cmVtb3ZlZA==
  kind: Secret
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-token-life: '{"issueTime":"2026-12-29T23:39:37Z","expirationTime":"2026-12-30T23:39:37Z"}'
    creationTimestamp: "2026-12-29T23:39:37Z"
    labels:
      cluster.x-k8s.io/cluster-name: prod
    name: racks-nwg7j-rs47p
    namespace: default
    ownerReferences:
    - apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: WindowsBootstrapConfig
      name: racks-nwg7j-rs47p
      uid: bdc95a62-6bd7-4c4d-ace6-3058e81be96c
    resourceVersion: "996"
    uid: 7f1d3447-664a-434e-aec8-61bcb8fd163b
  type: cluster.x-k8s.io/secret
- apiVersion: v1
  data:
    ssh-privatekey: cmVtb3ZlZA==
  kind: Secret
  metadata:
    creationTimestamp: "2026-12-29T23:39:29Z"
    finalizers:
    - infrastructure.cluster.x-k8s.io/windowshost
    labels:
      clusterctl.cluster.x-k8s.io/move: ""
      infrastructure.cluster.x-k8s.io/capw-credentials: ""
    name: ssh
    namespace: default
    resourceVersion: "1106"
    uid: 5937ce94-d9ac-4646-af8f-f2d485ef3500
  type: Opaque
- apiVersion: v1
  data:
    password: cmVtb3ZlZA==
    username: cmVtb3ZlZA==
  kind: Secret
  metadata:
    creationTimestamp: "2026-12-29T23:39:29Z"
    finalizers:
    - infrastructure.cluster.x-k8s.io/windowsmachine
    labels:
      clusterctl.cluster.x-k8s.io/move: ""
      infrastructure.cluster.x-k8s.io/capw-credentials: ""
    name: vsphere
    namespace: default
    resourceVersion: "817"
    uid: f89051b7-9780-46ac-8698-a290529007f3
  type: Opaque
- apiVersion: v1
  data:
    value: cmVtb3ZlZA==
  kind: Secret
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-token-life: '{"issueTime":"2026-12-29T23:39:37Z","expirationTime":"2026-12-30T23:39:37Z"}'
    creationTimestamp: "2026-12-29T23:39:37Z"
    labels:
      cluster.x-k8s.io/cluster-name: prod
    name: vsphere-lj4bn-tzcxb
    namespace: default
    ownerReferences:
    - apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: WindowsBootstrapConfig
      name: vsphere-lj4bn-tzcxb
      uid: ce45edcc-d6b9-475c-b157-fa75cf4dd16d
    resourceVersion: "970"
    uid: 91656d55-e4f6-443d-bfae-77d0061ed007
  type: cluster.x-k8s.io/secret
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: WindowsAttachedCluster
  metadata:
    annotations:
      infrastructure.cluster.x-k8s.io/capw-kube-system-uid: b5c15155-e09f-4279-9724-b6dbbc4baeec
    creationTimestamp: "2026-12-29T23:39:21Z"
    generation: 2
    labels:
      cluster.x-k8s.io/cluster-name: prod
    name: prod
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: eee97dca-03ca-4f7b-ae54-a7844d3350de
    resourceVersion: "649"
    uid: 0229e2f9-c840-4f51-a02d-2145000383db
  spec:
    controlPlaneEndpoint:
      host: 127.0.0.1
      port: 17708
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:23Z"
      message: ""
      observedGeneration: 2
      reason: Reachable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T23:39:23Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:21Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    externalManagedControlPlane: true
    initialization:
      controlPlaneInitialized: true
      provisioned: true
    observedGeneration: 2
    version: v1.34.3
- apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
  kind: WindowsBootstrapConfig
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-id: 75e43a20-fd87-49f1-aed4-8e91b115dfc5
      bootstrap.cluster.x-k8s.io/capw-outcome: Bootstrapped
      cluster.x-k8s.io/cloned-from-groupkind: WindowsBootstrapConfigTemplate.bootstrap.cluster.x-k8s.io
      cluster.x-k8s.io/cloned-from-name: aws
    creationTimestamp: "2026-12-29T23:39:34Z"
    finalizers:
    - bootstrap.cluster.x-k8s.io/windowsbootstrapconfig
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: aws
      cluster.x-k8s.io/set-name: aws-8hblw
      machine-template-hash: 3311934498-8hblw
      pool: aws
    name: aws-8hblw-bdb9l
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: aws-8hblw-bdb9l
      uid: 7567b57d-88ba-4a9b-931b-af58278867fe
    resourceVersion: "1245"
    uid: 75e43a20-fd87-49f1-aed4-8e91b115dfc5
  spec:
    kubelet:
      labels:
        team: payments
      taints:
      - effect: NoSchedule
        key: os
        value: windows
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:49Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: Met
      status: "True"
      type: ClusterPrerequisitesMet
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: Valid
      status: "True"
      type: ConfigValid
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: Available
      status: "True"
      type: DataSecretAvailable
    - lastTransitionTime: "2026-12-29T23:39:49Z"
      message: ""
      observedGeneration: 1
      reason: Bootstrapped
      status: "True"
      type: NodeBootstrapped
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    dataSecretName: aws-8hblw-bdb9l
    deadline: "2026-12-30T00:39:39Z"
    initialization:
      dataSecretCreated: true
    observedGeneration: 1
    progress:
      state: Done
      step: cni
      steps:
      - name: host
        seconds: 0
      - name: features
        seconds: 0
      - name: download
        seconds: 0
      - name: install
        seconds: 0
      - name: firewall
        seconds: 0
      - name: reboot
        seconds: 0
      - name: runtime
        seconds: 0
      - name: switch
        seconds: 0
      - name: route
        seconds: 0
      - name: kubelet
        seconds: 5
      - name: network
        seconds: 0
      - name: kube-proxy
        seconds: 0
      - name: cni
        seconds: 0
- apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
  kind: WindowsBootstrapConfig
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-id: 0a7113ad-78fb-4d58-b333-8e6658cc9010
      bootstrap.cluster.x-k8s.io/capw-outcome: Bootstrapped
      cluster.x-k8s.io/cloned-from-groupkind: WindowsBootstrapConfigTemplate.bootstrap.cluster.x-k8s.io
      cluster.x-k8s.io/cloned-from-name: azure
    creationTimestamp: "2026-12-29T23:39:34Z"
    finalizers:
    - bootstrap.cluster.x-k8s.io/windowsbootstrapconfig
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: azure
      cluster.x-k8s.io/set-name: azure-7l92h
      machine-template-hash: 780159038-7l92h
      pool: azure
    name: azure-7l92h-qf6vp
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: azure-7l92h-qf6vp
      uid: 777e34da-b13d-4255-80f7-4f918563a75d
    resourceVersion: "1317"
    uid: 0a7113ad-78fb-4d58-b333-8e6658cc9010
  spec:
    kubelet:
      labels:
        team: payments
      taints:
      - effect: NoSchedule
        key: os
        value: windows
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:54Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: Met
      status: "True"
      type: ClusterPrerequisitesMet
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: Valid
      status: "True"
      type: ConfigValid
    - lastTransitionTime: "2026-12-29T23:39:37Z"
      message: ""
      observedGeneration: 1
      reason: Available
      status: "True"
      type: DataSecretAvailable
    - lastTransitionTime: "2026-12-29T23:39:54Z"
      message: ""
      observedGeneration: 1
      reason: Bootstrapped
      status: "True"
      type: NodeBootstrapped
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    dataSecretName: azure-7l92h-qf6vp
    deadline: "2026-12-30T00:39:45Z"
    initialization:
      dataSecretCreated: true
    observedGeneration: 1
    progress:
      state: Done
      step: cni
      steps:
      - name: host
        seconds: 0
      - name: features
        seconds: 0
      - name: download
        seconds: 0
      - name: install
        seconds: 0
      - name: firewall
        seconds: 0
      - name: reboot
        seconds: 0
      - name: runtime
        seconds: 0
      - name: switch
        seconds: 0
      - name: route
        seconds: 0
      - name: kubelet
        seconds: 0
      - name: network
        seconds: 0
      - name: kube-proxy
        seconds: 0
      - name: cni
        seconds: 0
- apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
  kind: WindowsBootstrapConfig
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-id: 32a52634-aeae-4d91-8c2a-c513f11e71dc
      bootstrap.cluster.x-k8s.io/capw-outcome: Bootstrapped
      cluster.x-k8s.io/cloned-from-groupkind: WindowsBootstrapConfigTemplate.bootstrap.cluster.x-k8s.io
      cluster.x-k8s.io/cloned-from-name: edge
    creationTimestamp: "2026-12-29T23:39:34Z"
    finalizers:
    - bootstrap.cluster.x-k8s.io/windowsbootstrapconfig
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: edge
      cluster.x-k8s.io/set-name: edge-pqsf6
      machine-template-hash: 1679070742-pqsf6
      pool: edge
    name: edge-pqsf6-xnlwn
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: edge-pqsf6-xnlwn
      uid: c6428e25-f467-4ac2-8b1f-e1dce40dbdc2
    resourceVersion: "1654"
    uid: 32a52634-aeae-4d91-8c2a-c513f11e71dc
  spec:
    artifacts:
      overrides:
      - name: capw-hub
        sha256: 8616d02b4ab345a71cdc3989608c588295e68273235372cba05ce7393d09d396
        url: https://files.example/capw-hub.exe
    kubelet:
      labels:
        team: payments
      taints:
      - effect: NoSchedule
        key: os
        value: windows
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T23:40:20Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: Met
      status: "True"
      type: ClusterPrerequisitesMet
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: 'spec.network.vxlan: VXLAN on UDP 4789, which flannel cannot change,
        can lose pod traffic between ESXi hosts; test it across hosts'
      observedGeneration: 1
      reason: Valid
      status: "True"
      type: ConfigValid
    - lastTransitionTime: "2026-12-29T23:39:37Z"
      message: ""
      observedGeneration: 1
      reason: Available
      status: "True"
      type: DataSecretAvailable
    - lastTransitionTime: "2026-12-29T23:40:20Z"
      message: ""
      observedGeneration: 1
      reason: Bootstrapped
      status: "True"
      type: NodeBootstrapped
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    dataSecretName: edge-pqsf6-xnlwn
    deadline: "2026-12-30T00:39:47Z"
    initialization:
      dataSecretCreated: true
    observedGeneration: 1
    progress:
      state: Done
      step: cni
      steps:
      - name: host
        seconds: 1
      - name: features
        seconds: 0
      - name: download
        seconds: 0
      - name: install
        seconds: 1
      - name: firewall
        seconds: 0
      - name: reboot
        seconds: 0
      - name: runtime
        seconds: 1
      - name: switch
        seconds: 4
      - name: capw-hub
        seconds: 0
      - name: kubelet
        seconds: 1
      - name: network
        seconds: 0
      - name: kube-proxy
        seconds: 1
      - name: cni
        seconds: 0
- apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
  kind: WindowsBootstrapConfig
  metadata:
    annotations:
      cluster.x-k8s.io/cloned-from-groupkind: WindowsBootstrapConfigTemplate.bootstrap.cluster.x-k8s.io
      cluster.x-k8s.io/cloned-from-name: late
    creationTimestamp: "2026-12-29T23:39:34Z"
    finalizers:
    - bootstrap.cluster.x-k8s.io/windowsbootstrapconfig
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: late
      cluster.x-k8s.io/set-name: late-hvnqb
      machine-template-hash: 707032924-hvnqb
      pool: late
    name: late-hvnqb-bw84j
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: late-hvnqb-bw84j
      uid: 80ff1086-e981-4cea-8064-21657e62145f
    resourceVersion: "1758"
    uid: 2531d8ae-4499-41a7-bf47-8ed2bcff7c5b
  spec:
    files:
    - contentFrom:
        secret:
          key: username
          name: vsphere
      path: C:\app\user
    kubelet:
      labels:
        team: payments
      taints:
      - effect: NoSchedule
        key: os
        value: windows
    postJoin:
    - name: agent
      script: if (Test-Path C:\fail) { throw "The licence server said no" }
    preJoin:
    - name: hold
      script: while (-not (Test-Path C:\go-on)) { Start-Sleep -Seconds 1 }
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T23:40:27Z"
      message: |-
        Step postJoin/agent failed: The hook exited with code 1.
        End of the log:
        Step postJoin/agent
        Writing C:\ProgramData\capw\hooks\postJoin-agent.ps1
        Line 1: The licence server said no
      observedGeneration: 1
      reason: StepFailed
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: Met
      status: "True"
      type: ClusterPrerequisitesMet
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: 'spec.network.vxlan: VXLAN on UDP 4789, which flannel cannot change,
        can lose pod traffic between ESXi hosts; test it across hosts'
      observedGeneration: 1
      reason: Valid
      status: "True"
      type: ConfigValid
    - lastTransitionTime: "2026-12-29T23:39:37Z"
      message: ""
      observedGeneration: 1
      reason: Available
      status: "True"
      type: DataSecretAvailable
    - lastTransitionTime: "2026-12-29T23:40:27Z"
      message: |-
        Step postJoin/agent failed: The hook exited with code 1.
        End of the log:
        Step postJoin/agent
        Writing C:\ProgramData\capw\hooks\postJoin-agent.ps1
        Line 1: The licence server said no
      observedGeneration: 1
      reason: StepFailed
      status: "False"
      type: NodeBootstrapped
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    dataSecretName: late-hvnqb-bw84j
    deadline: "2026-12-30T00:39:49Z"
    initialization:
      dataSecretCreated: true
    observedGeneration: 1
    progress:
      logTail: |-
        Step postJoin/agent
        Writing C:\ProgramData\capw\hooks\postJoin-agent.ps1
        Line 1: The licence server said no
      message: The hook exited with code 1.
      state: Failed
      step: postJoin/agent
      steps:
      - name: host
        seconds: 1
      - name: features
        seconds: 1
      - name: download
        seconds: 0
      - name: install
        seconds: 2
      - name: firewall
        seconds: 0
      - name: reboot
        seconds: 0
      - name: files
        seconds: 1
      - name: runtime
        seconds: 1
      - name: preJoin/hold
        seconds: 10
      - name: switch
        seconds: 1
      - name: kubelet
        seconds: 0
      - name: network
        seconds: 0
      - name: kube-proxy
        seconds: 0
      - name: cni
        seconds: 0
    token:
      expirationTime: "2026-12-30T23:39:37Z"
      issueTime: "2026-12-29T23:39:37Z"
- apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
  kind: WindowsBootstrapConfig
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-id: bdc95a62-6bd7-4c4d-ace6-3058e81be96c
      bootstrap.cluster.x-k8s.io/capw-outcome: Bootstrapped
      cluster.x-k8s.io/cloned-from-groupkind: WindowsBootstrapConfigTemplate.bootstrap.cluster.x-k8s.io
      cluster.x-k8s.io/cloned-from-name: racks
    creationTimestamp: "2026-12-29T23:39:35Z"
    finalizers:
    - bootstrap.cluster.x-k8s.io/windowsbootstrapconfig
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: racks
      cluster.x-k8s.io/set-name: racks-nwg7j
      machine-template-hash: 4152258912-nwg7j
      pool: racks
    name: racks-nwg7j-rs47p
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: racks-nwg7j-rs47p
      uid: b1fafd71-6716-4195-bd4d-fb847706f146
    resourceVersion: "1683"
    uid: bdc95a62-6bd7-4c4d-ace6-3058e81be96c
  spec:
    files:
    - content: ours
      path: C:\app\theirs.json
    - content: ours
      path: C:\new\deep\ours.json
    kubelet:
      labels:
        team: payments
      taints:
      - effect: NoSchedule
        key: os
        value: windows
    proxy:
      https: http://proxy.example:3128
    trustedCAs:
    - content: |
        -----BEGIN CERTIFICATE-----
        MIIBejCCAR+gAwIBAgIIYLvSXYrZROUwCgYIKoZIzj0EAwIwFTETMBEGA1UEAxMK
        a3ViZXJuZXRlczAeFw0yNjEyMjkyMjM5MDVaFw0zNjEyMjYyMzM5MDVaMBUxEzAR
        BgNVBAMTCmt1YmVybmV0ZXMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAAQZPAz2
        Ah6D4OT4eeWdg3+GJgZFSTYsvk5BvNm1wp67eFHGJ4QawwJ+vv1lkZza7L/vTSJz
        ZSSzoDsU6NuG5CSwo1kwVzAOBgNVHQ8BAf8EBAMCAqQwDwYDVR0TAQH/BAUwAwEB
        /zAdBgNVHQ4EFgQUQF2hXUvjw4Bo+JSxMnnfNgL3LEUwFQYDVR0RBA4wDIIKa3Vi
        ZXJuZXRlczAKBggqhkjOPQQDAgNJADBGAiEAlDlkWgVLpYDexj5ib4v4MiWQahQM
        ktYnmY/LhYD01bUCIQDFj5hV0zHZItu3DcETTr36J5v+FjlI06LNPRhfVQeulA==
        -----END CERTIFICATE-----
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T23:40:21Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: Met
      status: "True"
      type: ClusterPrerequisitesMet
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: Valid
      status: "True"
      type: ConfigValid
    - lastTransitionTime: "2026-12-29T23:39:37Z"
      message: ""
      observedGeneration: 1
      reason: Available
      status: "True"
      type: DataSecretAvailable
    - lastTransitionTime: "2026-12-29T23:40:21Z"
      message: ""
      observedGeneration: 1
      reason: Bootstrapped
      status: "True"
      type: NodeBootstrapped
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    dataSecretName: racks-nwg7j-rs47p
    deadline: "2026-12-30T00:39:55Z"
    initialization:
      dataSecretCreated: true
    observedGeneration: 1
    progress:
      state: Done
      step: cni
      steps:
      - name: host
        seconds: 1
      - name: record
        seconds: 2
      - name: proxy
        seconds: 1
      - name: trust
        seconds: 0
      - name: features
        seconds: 1
      - name: download
        seconds: 0
      - name: install
        seconds: 2
      - name: firewall
        seconds: 0
      - name: reboot
        seconds: 0
      - name: files
        seconds: 0
      - name: runtime
        seconds: 0
      - name: switch
        seconds: 1
      - name: kubelet
        seconds: 1
      - name: network
        seconds: 0
      - name: kube-proxy
        seconds: 0
      - name: cni
        seconds: 0
- apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
  kind: WindowsBootstrapConfig
  metadata:
    annotations:
      bootstrap.cluster.x-k8s.io/capw-id: ce45edcc-d6b9-475c-b157-fa75cf4dd16d
      bootstrap.cluster.x-k8s.io/capw-outcome: Bootstrapped
      cluster.x-k8s.io/cloned-from-groupkind: WindowsBootstrapConfigTemplate.bootstrap.cluster.x-k8s.io
      cluster.x-k8s.io/cloned-from-name: vsphere
    creationTimestamp: "2026-12-29T23:39:34Z"
    finalizers:
    - bootstrap.cluster.x-k8s.io/windowsbootstrapconfig
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: vsphere
      cluster.x-k8s.io/set-name: vsphere-lj4bn
      machine-template-hash: 170710678-lj4bn
      pool: vsphere
    name: vsphere-lj4bn-tzcxb
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: vsphere-lj4bn-tzcxb
      uid: b72cfdfa-6453-4b8f-a0ad-b3edf6f136bc
    resourceVersion: "1273"
    uid: ce45edcc-d6b9-475c-b157-fa75cf4dd16d
  spec:
    kubelet:
      labels:
        team: payments
      taints:
      - effect: NoSchedule
        key: os
        value: windows
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:51Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: Met
      status: "True"
      type: ClusterPrerequisitesMet
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: 'spec.network.vxlan: VXLAN on UDP 4789, which flannel cannot change,
        can lose pod traffic between ESXi hosts; test it across hosts'
      observedGeneration: 1
      reason: Valid
      status: "True"
      type: ConfigValid
    - lastTransitionTime: "2026-12-29T23:39:37Z"
      message: ""
      observedGeneration: 1
      reason: Available
      status: "True"
      type: DataSecretAvailable
    - lastTransitionTime: "2026-12-29T23:39:51Z"
      message: ""
      observedGeneration: 1
      reason: Bootstrapped
      status: "True"
      type: NodeBootstrapped
    - lastTransitionTime: "2026-12-29T23:39:36Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    dataSecretName: vsphere-lj4bn-tzcxb
    deadline: "2026-12-30T00:39:40Z"
    initialization:
      dataSecretCreated: true
    observedGeneration: 1
    progress:
      state: Done
      step: cni
      steps:
      - name: host
        seconds: 0
      - name: features
        seconds: 0
      - name: download
        seconds: 0
      - name: install
        seconds: 0
      - name: firewall
        seconds: 0
      - name: reboot
        seconds: 0
      - name: runtime
        seconds: 0
      - name: switch
        seconds: 0
      - name: kubelet
        seconds: 0
      - name: network
        seconds: 0
      - name: kube-proxy
        seconds: 0
      - name: cni
        seconds: 0
- apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
  kind: WindowsBootstrapConfigTemplate
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-29T23:39:30Z"
    generation: 1
    name: aws
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: eee97dca-03ca-4f7b-ae54-a7844d3350de
    resourceVersion: "749"
    uid: 52fbfac1-f85f-499c-bd26-25cab2d76713
  spec:
    template:
      spec:
        kubelet:
          labels:
            team: payments
          taints:
          - effect: NoSchedule
            key: os
            value: windows
- apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
  kind: WindowsBootstrapConfigTemplate
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-29T23:39:30Z"
    generation: 1
    name: azure
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: eee97dca-03ca-4f7b-ae54-a7844d3350de
    resourceVersion: "739"
    uid: ca8e4c65-da90-417e-8a38-2b373650abed
  spec:
    template:
      spec:
        kubelet:
          labels:
            team: payments
          taints:
          - effect: NoSchedule
            key: os
            value: windows
- apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
  kind: WindowsBootstrapConfigTemplate
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-29T23:39:30Z"
    generation: 1
    name: edge
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: eee97dca-03ca-4f7b-ae54-a7844d3350de
    resourceVersion: "750"
    uid: e7eb3862-a167-4e1f-aa04-7f416b19cd48
  spec:
    template:
      spec:
        artifacts:
          overrides:
          - name: capw-hub
            sha256: 8616d02b4ab345a71cdc3989608c588295e68273235372cba05ce7393d09d396
            url: https://files.example/capw-hub.exe
        kubelet:
          labels:
            team: payments
          taints:
          - effect: NoSchedule
            key: os
            value: windows
- apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
  kind: WindowsBootstrapConfigTemplate
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-29T23:39:30Z"
    generation: 1
    name: late
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: eee97dca-03ca-4f7b-ae54-a7844d3350de
    resourceVersion: "765"
    uid: 629c9da7-c764-4679-842f-d71124a042f4
  spec:
    template:
      spec:
        files:
        - contentFrom:
            secret:
              key: username
              name: vsphere
          path: C:\app\user
        kubelet:
          labels:
            team: payments
          taints:
          - effect: NoSchedule
            key: os
            value: windows
        postJoin:
        - name: agent
          script: if (Test-Path C:\fail) { throw "The licence server said no" }
        preJoin:
        - name: hold
          script: while (-not (Test-Path C:\go-on)) { Start-Sleep -Seconds 1 }
- apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
  kind: WindowsBootstrapConfigTemplate
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-29T23:39:30Z"
    generation: 1
    name: racks
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: eee97dca-03ca-4f7b-ae54-a7844d3350de
    resourceVersion: "782"
    uid: ec597660-7575-4a45-ad3e-b1ccee1ca88d
  spec:
    template:
      spec:
        files:
        - content: ours
          path: C:\app\theirs.json
        - content: ours
          path: C:\new\deep\ours.json
        kubelet:
          labels:
            team: payments
          taints:
          - effect: NoSchedule
            key: os
            value: windows
        proxy:
          https: http://proxy.example:3128
        trustedCAs:
        - content: |
            -----BEGIN CERTIFICATE-----
            MIIBejCCAR+gAwIBAgIIYLvSXYrZROUwCgYIKoZIzj0EAwIwFTETMBEGA1UEAxMK
            a3ViZXJuZXRlczAeFw0yNjEyMjkyMjM5MDVaFw0zNjEyMjYyMzM5MDVaMBUxEzAR
            BgNVBAMTCmt1YmVybmV0ZXMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAAQZPAz2
            Ah6D4OT4eeWdg3+GJgZFSTYsvk5BvNm1wp67eFHGJ4QawwJ+vv1lkZza7L/vTSJz
            ZSSzoDsU6NuG5CSwo1kwVzAOBgNVHQ8BAf8EBAMCAqQwDwYDVR0TAQH/BAUwAwEB
            /zAdBgNVHQ4EFgQUQF2hXUvjw4Bo+JSxMnnfNgL3LEUwFQYDVR0RBA4wDIIKa3Vi
            ZXJuZXRlczAKBggqhkjOPQQDAgNJADBGAiEAlDlkWgVLpYDexj5ib4v4MiWQahQM
            ktYnmY/LhYD01bUCIQDFj5hV0zHZItu3DcETTr36J5v+FjlI06LNPRhfVQeulA==
            -----END CERTIFICATE-----
- apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
  kind: WindowsBootstrapConfigTemplate
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-29T23:39:30Z"
    generation: 1
    name: vsphere
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: eee97dca-03ca-4f7b-ae54-a7844d3350de
    resourceVersion: "755"
    uid: f2a545ac-8f7a-481a-bd6c-3b6b58520159
  spec:
    template:
      spec:
        kubelet:
          labels:
            team: payments
          taints:
          - effect: NoSchedule
            key: os
            value: windows
- apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
  kind: WindowsEdgeSite
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-29T23:39:30Z"
    finalizers:
    - bootstrap.cluster.x-k8s.io/windowsedgesite
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: prod
    name: shop
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: eee97dca-03ca-4f7b-ae54-a7844d3350de
    resourceVersion: "1632"
    uid: 70f23240-d25f-43b6-83c4-ae741c3d7c62
  spec:
    autonomySeconds: 259200
    clusterName: prod
    hub:
      port: 17721
      probeIntervalSeconds: 10
      probeTimeoutSeconds: 30
      tunnel:
        ca: |
          -----BEGIN CERTIFICATE-----
          MIIBejCCAR+gAwIBAgIIYLvSXYrZROUwCgYIKoZIzj0EAwIwFTETMBEGA1UEAxMK
          a3ViZXJuZXRlczAeFw0yNjEyMjkyMjM5MDVaFw0zNjEyMjYyMzM5MDVaMBUxEzAR
          BgNVBAMTCmt1YmVybmV0ZXMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAAQZPAz2
          Ah6D4OT4eeWdg3+GJgZFSTYsvk5BvNm1wp67eFHGJ4QawwJ+vv1lkZza7L/vTSJz
          ZSSzoDsU6NuG5CSwo1kwVzAOBgNVHQ8BAf8EBAMCAqQwDwYDVR0TAQH/BAUwAwEB
          /zAdBgNVHQ4EFgQUQF2hXUvjw4Bo+JSxMnnfNgL3LEUwFQYDVR0RBA4wDIIKa3Vi
          ZXJuZXRlczAKBggqhkjOPQQDAgNJADBGAiEAlDlkWgVLpYDexj5ib4v4MiWQahQM
          ktYnmY/LhYD01bUCIQDFj5hV0zHZItu3DcETTr36J5v+FjlI06LNPRhfVQeulA==
          -----END CERTIFICATE-----
        server: 127.0.0.1:37459
    selector:
      matchLabels:
        pool: edge
    siteName: shop-12
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T23:40:19Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:30Z"
      message: ""
      observedGeneration: 1
      reason: ManagedByCAPW
      status: "True"
      type: Autonomy
    - lastTransitionTime: "2026-12-29T23:40:19Z"
      message: ""
      observedGeneration: 1
      reason: Enrolled
      status: "True"
      type: MachinesEnrolled
    - lastTransitionTime: "2026-12-29T23:39:30Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    machines: 1
    observedGeneration: 1
    readyNodes: 1
    unreadyNodes: 0
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: WindowsHost
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-29T23:39:30Z"
    finalizers:
    - infrastructure.cluster.x-k8s.io/windowshost
    generation: 3
    labels:
      site: berlin
    name: rack-1
    namespace: default
    resourceVersion: "1212"
    uid: ee22313b-261b-490a-a0be-78e5ef637b04
  spec:
    address: 127.0.0.1
    claim:
      cluster: prod
      id: 82a1c37c-4d2a-48ad-8229-90f8dd62748f
      machine: racks-nwg7j-rs47p
    hostKey: ecdsa-sha2-nistp256 AAAAE2VjZHNhLXNoYTItbmlzdHAyNTYAAAAIbmlzdHAyNTYAAABBBClhGo205q1sXQxFbdFCf5U5wJKUo/6+mFkp7mfPL5PPyFKjgaI1qqdh/ewAkB/KGnB8HV3BuYNEbZGDoT+0vTE=
    port: 44847
    sshKeyRef:
      name: ssh
    user: Administrator
  status:
    addresses:
    - 198.18.0.14
    build: "20348"
    cluster: prod
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:47Z"
      message: WindowsHostMachine racks-nwg7j-rs47p of Cluster prod holds the host
      observedGeneration: 3
      reason: Claimed
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-29T23:39:31Z"
      message: ""
      observedGeneration: 3
      reason: Reachable
      status: "True"
      type: Reachable
    - lastTransitionTime: "2026-12-29T23:39:30Z"
      message: ""
      observedGeneration: 3
      reason: NotPaused
      status: "False"
      type: Paused
    machine: racks-nwg7j-rs47p
    observedGeneration: 3
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: WindowsHostMachine
  metadata:
    annotations:
      cluster.x-k8s.io/cloned-from-groupkind: WindowsHostMachineTemplate.infrastructure.cluster.x-k8s.io
      cluster.x-k8s.io/cloned-from-name: racks
      infrastructure.cluster.x-k8s.io/capw-host: '{"host":"rack-1","id":"82a1c37c-4d2a-48ad-8229-90f8dd62748f"}'
    creationTimestamp: "2026-12-29T23:39:35Z"
    finalizers:
    - infrastructure.cluster.x-k8s.io/windowshost
    generation: 2
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: racks
      cluster.x-k8s.io/set-name: racks-nwg7j
      machine-template-hash: 4152258912-nwg7j
      pool: racks
    name: racks-nwg7j-rs47p
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: racks-nwg7j-rs47p
      uid: b1fafd71-6716-4195-bd4d-fb847706f146
    resourceVersion: "1334"
    uid: a2007d64-c5f5-4ac9-acfb-e9527d893a96
  spec:
    hostSelector:
      matchLabels:
        site: berlin
    providerID: capw://default/racks-nwg7j-rs47p
  status:
    addresses:
    - address: 198.18.0.14
      type: InternalIP
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:55Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:55Z"
      message: ""
      observedGeneration: 2
      reason: Provisioned
      status: "True"
      type: HostProvisioned
    - lastTransitionTime: "2026-12-29T23:39:35Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    host: rack-1
    initialization:
      provisioned: true
    observedGeneration: 2
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: WindowsHostMachineTemplate
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-29T23:39:30Z"
    generation: 1
    name: racks
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: eee97dca-03ca-4f7b-ae54-a7844d3350de
    resourceVersion: "775"
    uid: b2102d0a-0d43-4b4d-a65f-e75ca27b85e1
  spec:
    template:
      spec:
        hostSelector:
          matchLabels:
            site: berlin
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: WindowsMachine
  metadata:
    annotations:
      cluster.x-k8s.io/cloned-from-groupkind: WindowsMachineTemplate.infrastructure.cluster.x-k8s.io
      cluster.x-k8s.io/cloned-from-name: aws
      infrastructure.cluster.x-k8s.io/capw-vm: '{"id":"7cbb9578-7b45-493d-a91e-41d46af7e47f","owner":"eee97dca-03ca-4f7b-ae54-a7844d3350de","name":"aws-8hblw-bdb9l","cluster":"prod","time":"2026-12-29T23:39:39Z","spec":{"identityRef":{"kind":"Secret","name":"aws"},"additionalTags":{"team":"payments"},"aws":{"instanceType":"m5a.large","image":{"id":"ami-20220a4ac35e746f9"},"region":"us-east-1","subnetID":"subnet-c89ae1360c0191382","securityGroupIDs":["sg-03bbeff36bd4eacd0"],"instanceProfile":"windows-nodes","keyName":"admin","rootVolume":{"sizeGiB":60},"dataVolumes":[{"sizeGiB":20,"kmsKeyID":"alias/data"}],"spot":{"maxPrice":"0.05"},"publicIP":true,"rdp":{"allowFrom":["203.0.113.0/24","192.0.2.0/24"]},"ownGPUDrivers":true}}}'
    creationTimestamp: "2026-12-29T23:39:34Z"
    finalizers:
    - infrastructure.cluster.x-k8s.io/windowsmachine
    generation: 2
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: aws
      cluster.x-k8s.io/set-name: aws-8hblw
      machine-template-hash: 3311934498-8hblw
      pool: aws
    name: aws-8hblw-bdb9l
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: aws-8hblw-bdb9l
      uid: 7567b57d-88ba-4a9b-931b-af58278867fe
    resourceVersion: "1124"
    uid: b2f1f93d-ddd3-47fc-aba5-8aa6af07d6cb
  spec:
    additionalTags:
      team: payments
    aws:
      dataVolumes:
      - kmsKeyID: alias/data
        sizeGiB: 20
      image:
        installation: Core
        release: "2022"
        variant: Base
      instanceProfile: windows-nodes
      instanceType: m5a.large
      keyName: admin
      ownGPUDrivers: true
      publicIP: true
      rdp:
        allowFrom:
        - 203.0.113.0/24
        - 192.0.2.0/24
      region: us-east-1
      rootVolume:
        sizeGiB: 60
      securityGroupIDs:
      - sg-03bbeff36bd4eacd0
      spot:
        maxPrice: "0.05"
      subnetID: subnet-c89ae1360c0191382
    identityRef:
      kind: Secret
      name: aws
    providerID: aws:///us-east-1a/i-b8b0c0b018ce97b88
  status:
    addresses:
    - address: 198.18.129.2
      type: InternalIP
    - address: ip-198-18-129-2.ec2.internal
      type: InternalDNS
    - address: 54.214.113.242
      type: ExternalIP
    - address: ec2-54-214-113-242.compute-1.amazonaws.com
      type: ExternalDNS
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:40Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 2
      reason: Valid
      status: "True"
      type: SpecValid
    - lastTransitionTime: "2026-12-29T23:39:40Z"
      message: ""
      observedGeneration: 2
      reason: Provisioned
      status: "True"
      type: VMProvisioned
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    failureDomain: us-east-1a
    initialization:
      provisioned: true
    interruptible: true
    observedGeneration: 2
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: WindowsMachine
  metadata:
    annotations:
      cluster.x-k8s.io/cloned-from-groupkind: WindowsMachineTemplate.infrastructure.cluster.x-k8s.io
      cluster.x-k8s.io/cloned-from-name: azure
      infrastructure.cluster.x-k8s.io/capw-vm: '{"id":"90836d05-e20c-4a42-b5c4-ae5b0c0c1e2e","owner":"eee97dca-03ca-4f7b-ae54-a7844d3350de","name":"azure-7l92h-qf6vp","cluster":"prod","failureDomain":"2","time":"2026-12-29T23:39:38Z","spec":{"identityRef":{"kind":"Secret","name":"azure"},"additionalTags":{"team":"payments"},"azure":{"vmSize":"Standard_D2s_v3","image":{"urn":"MicrosoftWindowsServer:windowsserver2022:2022-datacenter-core-g2:20348.4052.250808"},"subscriptionID":"5d1c0a52-7a3e-4f0b-9c57-2f6a1b8e4d10","resourceGroup":"CAPW-Nodes","location":"westeurope","subnetID":"/subscriptions/5d1c0a52-7a3e-4f0b-9c57-2f6a1b8e4d10/resourceGroups/CAPW-Nodes/providers/Microsoft.Network/virtualNetworks/cluster/subnets/nodes","outboundPoolID":"/subscriptions/5d1c0a52-7a3e-4f0b-9c57-2f6a1b8e4d10/resourceGroups/CAPW-Nodes/providers/Microsoft.Network/loadBalancers/cluster/backendAddressPools/cluster-outboundBackendPool","acceleratedNetworking":true,"osDisk":{"sizeGiB":200,"type":"Premium_LRS"},"dataDisks":[{"sizeGiB":20,"type":"Premium_ZRS"}],"systemAssignedIdentity":true,"userAssignedIdentities":["/subscriptions/5d1c0a52-7a3e-4f0b-9c57-2f6a1b8e4d10/resourceGroups/CAPW-Nodes/providers/Microsoft.ManagedIdentity/userAssignedIdentities/nodes"],"trustedLaunch":true,"hybridBenefit":true,"spot":{"maxPrice":"0.05"},"publicIP":true,"rdp":{"allowFrom":["192.0.2.0/24"]},"ownGPUDrivers":true}}}'
    creationTimestamp: "2026-12-29T23:39:34Z"
    finalizers:
    - infrastructure.cluster.x-k8s.io/windowsmachine
    generation: 2
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: azure
      cluster.x-k8s.io/set-name: azure-7l92h
      machine-template-hash: 780159038-7l92h
      pool: azure
    name: azure-7l92h-qf6vp
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: azure-7l92h-qf6vp
      uid: 777e34da-b13d-4255-80f7-4f918563a75d
    resourceVersion: "1274"
    uid: e3401bf7-ce4e-426f-a1aa-fe34a30286dc
  spec:
    additionalTags:
      team: payments
    azure:
      acceleratedNetworking: true
      dataDisks:
      - sizeGiB: 20
        type: Premium_ZRS
      hybridBenefit: true
      image:
        installation: Core
        release: "2022"
      location: westeurope
      osDisk:
        sizeGiB: 200
        type: Premium_LRS
      outboundPoolID: /subscriptions/5d1c0a52-7a3e-4f0b-9c57-2f6a1b8e4d10/resourceGroups/CAPW-Nodes/providers/Microsoft.Network/loadBalancers/cluster/backendAddressPools/cluster-outboundBackendPool
      ownGPUDrivers: true
      publicIP: true
      rdp:
        allowFrom:
        - 192.0.2.0/24
      resourceGroup: CAPW-Nodes
      spot:
        maxPrice: "0.05"
      subnetID: /subscriptions/5d1c0a52-7a3e-4f0b-9c57-2f6a1b8e4d10/resourceGroups/CAPW-Nodes/providers/Microsoft.Network/virtualNetworks/cluster/subnets/nodes
      subscriptionID: 5d1c0a52-7a3e-4f0b-9c57-2f6a1b8e4d10
      systemAssignedIdentity: true
      trustedLaunch: true
      userAssignedIdentities:
      - /subscriptions/5d1c0a52-7a3e-4f0b-9c57-2f6a1b8e4d10/resourceGroups/CAPW-Nodes/providers/Microsoft.ManagedIdentity/userAssignedIdentities/nodes
      vmSize: Standard_D2s_v3
    identityRef:
      kind: Secret
      name: azure
    providerID: azure:///subscriptions/5d1c0a52-7a3e-4f0b-9c57-2f6a1b8e4d10/resourceGroups/capw-nodes/providers/Microsoft.Compute/virtualMachines/azure-6mnbdg56
  status:
    addresses:
    - address: 198.18.0.19
      type: InternalIP
    - address: azure-6mnbdg56
      type: Hostname
    - address: 198.19.0.8
      type: ExternalIP
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:49Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 2
      reason: Valid
      status: "True"
      type: SpecValid
    - lastTransitionTime: "2026-12-29T23:39:49Z"
      message: ""
      observedGeneration: 2
      reason: Provisioned
      status: "True"
      type: VMProvisioned
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    failureDomain: "2"
    initialization:
      provisioned: true
    interruptible: true
    observedGeneration: 2
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: WindowsMachine
  metadata:
    annotations:
      cluster.x-k8s.io/cloned-from-groupkind: WindowsMachineTemplate.infrastructure.cluster.x-k8s.io
      cluster.x-k8s.io/cloned-from-name: edge
      infrastructure.cluster.x-k8s.io/capw-vm: '{"id":"0cdc4bfa-2c81-4f60-b2c8-1ce9ad6758f2","owner":"eee97dca-03ca-4f7b-ae54-a7844d3350de","name":"edge-pqsf6-xnlwn","cluster":"prod","time":"2026-12-29T23:39:40Z","spec":{"identityRef":{"kind":"Secret","name":"vsphere"},"vsphere":{"server":"127.0.0.1:43085","thumbprint":"46:81:74:FD:18:AE:99:0A:0A:1E:10:56:8E:30:F9:81:9A:8A:CD:23:22:4C:31:9F:4E:C3:EB:4F:6F:29:80:D9","template":"win2022","datacenter":"DC0","folder":"/DC0/vm","resourcePool":"/DC0/host/DC0_C0/Resources","datastore":"LocalDS_0","cpus":4,"memoryMiB":8192,"diskGiB":80,"cloneMode":"Full","networks":[{"name":"VM
        Network"}]}}}'
    creationTimestamp: "2026-12-29T23:39:34Z"
    finalizers:
    - infrastructure.cluster.x-k8s.io/windowsmachine
    generation: 2
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: edge
      cluster.x-k8s.io/set-name: edge-pqsf6
      machine-template-hash: 1679070742-pqsf6
      pool: edge
    name: edge-pqsf6-xnlwn
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: edge-pqsf6-xnlwn
      uid: c6428e25-f467-4ac2-8b1f-e1dce40dbdc2
    resourceVersion: "1589"
    uid: 8a05d32d-747f-41b1-9b3a-c5baf7cf6b67
  spec:
    identityRef:
      kind: Secret
      name: vsphere
    providerID: vsphere://bfb361ba-3ee6-52e5-93ad-7199c543987d
    vsphere:
      cloneMode: Full
      cpus: 4
      datacenter: DC0
      datastore: LocalDS_0
      diskGiB: 80
      folder: /DC0/vm
      memoryMiB: 8192
      networks:
      - name: VM Network
      resourcePool: /DC0/host/DC0_C0/Resources
      server: 127.0.0.1:43085
      template: win2022
      thumbprint: 46:81:74:FD:18:AE:99:0A:0A:1E:10:56:8E:30:F9:81:9A:8A:CD:23:22:4C:31:9F:4E:C3:EB:4F:6F:29:80:D9
  status:
    addresses:
    - address: 198.18.0.18
      type: InternalIP
    - address: edge-p-7sdvf7ut
      type: Hostname
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:44Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 2
      reason: Valid
      status: "True"
      type: SpecValid
    - lastTransitionTime: "2026-12-29T23:39:44Z"
      message: ""
      observedGeneration: 2
      reason: Provisioned
      status: "True"
      type: VMProvisioned
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    initialization:
      provisioned: true
    observedGeneration: 2
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: WindowsMachine
  metadata:
    annotations:
      cluster.x-k8s.io/cloned-from-groupkind: WindowsMachineTemplate.infrastructure.cluster.x-k8s.io
      cluster.x-k8s.io/cloned-from-name: late
      infrastructure.cluster.x-k8s.io/capw-vm: '{"id":"f9b2f213-cf94-4be3-a6b6-3bcf9d017a9e","owner":"eee97dca-03ca-4f7b-ae54-a7844d3350de","name":"late-hvnqb-bw84j","cluster":"prod","time":"2026-12-29T23:39:39Z","spec":{"identityRef":{"kind":"Secret","name":"vsphere"},"vsphere":{"server":"127.0.0.1:43085","thumbprint":"46:81:74:FD:18:AE:99:0A:0A:1E:10:56:8E:30:F9:81:9A:8A:CD:23:22:4C:31:9F:4E:C3:EB:4F:6F:29:80:D9","template":"win2022","datacenter":"DC0","folder":"/DC0/vm","resourcePool":"/DC0/host/DC0_C0/Resources","datastore":"LocalDS_0","cpus":4,"memoryMiB":8192,"diskGiB":80,"cloneMode":"Full","networks":[{"name":"VM
        Network"}]}}}'
    creationTimestamp: "2026-12-29T23:39:34Z"
    finalizers:
    - infrastructure.cluster.x-k8s.io/windowsmachine
    generation: 2
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: late
      cluster.x-k8s.io/set-name: late-hvnqb
      machine-template-hash: 707032924-hvnqb
      pool: late
    name: late-hvnqb-bw84j
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: late-hvnqb-bw84j
      uid: 80ff1086-e981-4cea-8064-21657e62145f
    resourceVersion: "1687"
    uid: e6f20dbe-6846-4f1e-9a2e-8c49ec66d16d
  spec:
    identityRef:
      kind: Secret
      name: vsphere
    providerID: vsphere://7b3cf481-cac9-523a-bc96-decf998ed060
    vsphere:
      cloneMode: Full
      cpus: 4
      datacenter: DC0
      datastore: LocalDS_0
      diskGiB: 80
      folder: /DC0/vm
      memoryMiB: 8192
      networks:
      - name: VM Network
      resourcePool: /DC0/host/DC0_C0/Resources
      server: 127.0.0.1:43085
      template: win2022
      thumbprint: 46:81:74:FD:18:AE:99:0A:0A:1E:10:56:8E:30:F9:81:9A:8A:CD:23:22:4C:31:9F:4E:C3:EB:4F:6F:29:80:D9
  status:
    addresses:
    - address: 198.18.0.17
      type: InternalIP
    - address: late-h-eleeb7qs
      type: Hostname
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:44Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 2
      reason: Valid
      status: "True"
      type: SpecValid
    - lastTransitionTime: "2026-12-29T23:39:44Z"
      message: ""
      observedGeneration: 2
      reason: Provisioned
      status: "True"
      type: VMProvisioned
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    initialization:
      provisioned: true
    observedGeneration: 2
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: WindowsMachine
  metadata:
    annotations:
      cluster.x-k8s.io/cloned-from-groupkind: WindowsMachineTemplate.infrastructure.cluster.x-k8s.io
      cluster.x-k8s.io/cloned-from-name: vsphere
      infrastructure.cluster.x-k8s.io/capw-vm: '{"id":"7692b18a-746b-4d93-a705-7a2390219c0e","owner":"eee97dca-03ca-4f7b-ae54-a7844d3350de","name":"vsphere-lj4bn-tzcxb","cluster":"prod","time":"2026-12-29T23:39:39Z","spec":{"identityRef":{"kind":"Secret","name":"vsphere"},"vsphere":{"server":"127.0.0.1:43085","thumbprint":"46:81:74:FD:18:AE:99:0A:0A:1E:10:56:8E:30:F9:81:9A:8A:CD:23:22:4C:31:9F:4E:C3:EB:4F:6F:29:80:D9","template":"win2022","datacenter":"DC0","folder":"/DC0/vm","resourcePool":"/DC0/host/DC0_C0/Resources","datastore":"LocalDS_0","cpus":4,"memoryMiB":8192,"diskGiB":80,"cloneMode":"Full","networks":[{"name":"VM
        Network"}]}}}'
    creationTimestamp: "2026-12-29T23:39:34Z"
    finalizers:
    - infrastructure.cluster.x-k8s.io/windowsmachine
    generation: 2
    labels:
      cluster.x-k8s.io/cluster-name: prod
      cluster.x-k8s.io/deployment-name: vsphere
      cluster.x-k8s.io/set-name: vsphere-lj4bn
      machine-template-hash: 170710678-lj4bn
      pool: vsphere
    name: vsphere-lj4bn-tzcxb
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: vsphere-lj4bn-tzcxb
      uid: b72cfdfa-6453-4b8f-a0ad-b3edf6f136bc
    resourceVersion: "1143"
    uid: e5389235-32bc-4fa5-934e-7ab999839cf3
  spec:
    identityRef:
      kind: Secret
      name: vsphere
    providerID: vsphere://b141d807-1ac7-5ca6-9480-0aee5e12eeab
    vsphere:
      cloneMode: Full
      cpus: 4
      datacenter: DC0
      datastore: LocalDS_0
      diskGiB: 80
      folder: /DC0/vm
      memoryMiB: 8192
      networks:
      - name: VM Network
      resourcePool: /DC0/host/DC0_C0/Resources
      server: 127.0.0.1:43085
      template: win2022
      thumbprint: 46:81:74:FD:18:AE:99:0A:0A:1E:10:56:8E:30:F9:81:9A:8A:CD:23:22:4C:31:9F:4E:C3:EB:4F:6F:29:80:D9
  status:
    addresses:
    - address: 198.18.0.16
      type: InternalIP
    - address: win-00000000015
      type: Hostname
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:42Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 2
      reason: Valid
      status: "True"
      type: SpecValid
    - lastTransitionTime: "2026-12-29T23:39:42Z"
      message: ""
      observedGeneration: 2
      reason: Provisioned
      status: "True"
      type: VMProvisioned
    - lastTransitionTime: "2026-12-29T23:39:34Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    initialization:
      provisioned: true
    observedGeneration: 2
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: WindowsMachineTemplate
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-29T23:39:30Z"
    generation: 1
    name: aws
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: eee97dca-03ca-4f7b-ae54-a7844d3350de
    resourceVersion: "746"
    uid: 92845e0d-cfa4-473e-a1bc-106a6c6e6064
  spec:
    template:
      spec:
        additionalTags:
          team: payments
        aws:
          dataVolumes:
          - kmsKeyID: alias/data
            sizeGiB: 20
          image:
            installation: Core
            release: "2022"
            variant: Base
          instanceProfile: windows-nodes
          instanceType: m5a.large
          keyName: admin
          ownGPUDrivers: true
          publicIP: true
          rdp:
            allowFrom:
            - 203.0.113.0/24
            - 192.0.2.0/24
          region: us-east-1
          rootVolume:
            sizeGiB: 60
          securityGroupIDs:
          - sg-03bbeff36bd4eacd0
          spot:
            maxPrice: "0.05"
          subnetID: subnet-c89ae1360c0191382
        identityRef:
          kind: Secret
          name: aws
  status:
    capacity:
      cpu: "2"
      memory: 8Gi
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:32Z"
      message: ""
      observedGeneration: 1
      reason: Known
      status: "True"
      type: CapacityKnown
    - lastTransitionTime: "2026-12-29T23:39:32Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    nodeInfo:
      architecture: amd64
      operatingSystem: windows
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: WindowsMachineTemplate
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-29T23:39:30Z"
    generation: 1
    name: azure
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: eee97dca-03ca-4f7b-ae54-a7844d3350de
    resourceVersion: "742"
    uid: bec3e3a5-c71f-4130-9b82-311f47c55b37
  spec:
    template:
      spec:
        additionalTags:
          team: payments
        azure:
          acceleratedNetworking: true
          dataDisks:
          - sizeGiB: 20
            type: Premium_ZRS
          hybridBenefit: true
          image:
            installation: Core
            release: "2022"
          location: westeurope
          osDisk:
            sizeGiB: 200
            type: Premium_LRS
          outboundPoolID: /subscriptions/5d1c0a52-7a3e-4f0b-9c57-2f6a1b8e4d10/resourceGroups/CAPW-Nodes/providers/Microsoft.Network/loadBalancers/cluster/backendAddressPools/cluster-outboundBackendPool
          ownGPUDrivers: true
          publicIP: true
          rdp:
            allowFrom:
            - 192.0.2.0/24
          resourceGroup: CAPW-Nodes
          spot:
            maxPrice: "0.05"
          subnetID: /subscriptions/5d1c0a52-7a3e-4f0b-9c57-2f6a1b8e4d10/resourceGroups/CAPW-Nodes/providers/Microsoft.Network/virtualNetworks/cluster/subnets/nodes
          subscriptionID: 5d1c0a52-7a3e-4f0b-9c57-2f6a1b8e4d10
          systemAssignedIdentity: true
          trustedLaunch: true
          userAssignedIdentities:
          - /subscriptions/5d1c0a52-7a3e-4f0b-9c57-2f6a1b8e4d10/resourceGroups/CAPW-Nodes/providers/Microsoft.ManagedIdentity/userAssignedIdentities/nodes
          vmSize: Standard_D2s_v3
        identityRef:
          kind: Secret
          name: azure
  status:
    capacity:
      cpu: "2"
      memory: 8Gi
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:32Z"
      message: ""
      observedGeneration: 1
      reason: Known
      status: "True"
      type: CapacityKnown
    - lastTransitionTime: "2026-12-29T23:39:32Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    nodeInfo:
      architecture: amd64
      operatingSystem: windows
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: WindowsMachineTemplate
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-29T23:39:30Z"
    generation: 1
    name: edge
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: eee97dca-03ca-4f7b-ae54-a7844d3350de
    resourceVersion: "757"
    uid: c2ea0c73-b0eb-408b-bcbc-d0a5f510f60b
  spec:
    template:
      spec:
        identityRef:
          kind: Secret
          name: vsphere
        vsphere:
          cloneMode: Full
          cpus: 4
          datacenter: DC0
          datastore: LocalDS_0
          diskGiB: 80
          folder: /DC0/vm
          memoryMiB: 8192
          networks:
          - name: VM Network
          resourcePool: /DC0/host/DC0_C0/Resources
          server: 127.0.0.1:43085
          template: win2022
          thumbprint: 46:81:74:FD:18:AE:99:0A:0A:1E:10:56:8E:30:F9:81:9A:8A:CD:23:22:4C:31:9F:4E:C3:EB:4F:6F:29:80:D9
  status:
    capacity:
      cpu: "4"
      memory: 8Gi
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:32Z"
      message: ""
      observedGeneration: 1
      reason: Known
      status: "True"
      type: CapacityKnown
    - lastTransitionTime: "2026-12-29T23:39:32Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    nodeInfo:
      architecture: amd64
      operatingSystem: windows
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: WindowsMachineTemplate
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-29T23:39:30Z"
    generation: 1
    name: late
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: eee97dca-03ca-4f7b-ae54-a7844d3350de
    resourceVersion: "768"
    uid: 833af014-a461-4548-a2ca-1c7ec5475241
  spec:
    template:
      spec:
        identityRef:
          kind: Secret
          name: vsphere
        vsphere:
          cloneMode: Full
          cpus: 4
          datacenter: DC0
          datastore: LocalDS_0
          diskGiB: 80
          folder: /DC0/vm
          memoryMiB: 8192
          networks:
          - name: VM Network
          resourcePool: /DC0/host/DC0_C0/Resources
          server: 127.0.0.1:43085
          template: win2022
          thumbprint: 46:81:74:FD:18:AE:99:0A:0A:1E:10:56:8E:30:F9:81:9A:8A:CD:23:22:4C:31:9F:4E:C3:EB:4F:6F:29:80:D9
  status:
    capacity:
      cpu: "4"
      memory: 8Gi
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:32Z"
      message: ""
      observedGeneration: 1
      reason: Known
      status: "True"
      type: CapacityKnown
    - lastTransitionTime: "2026-12-29T23:39:32Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    nodeInfo:
      architecture: amd64
      operatingSystem: windows
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: WindowsMachineTemplate
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-29T23:39:30Z"
    generation: 1
    name: vsphere
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: eee97dca-03ca-4f7b-ae54-a7844d3350de
    resourceVersion: "762"
    uid: 5e2e0a99-5205-4b92-90f8-a8776835e17b
  spec:
    template:
      spec:
        identityRef:
          kind: Secret
          name: vsphere
        vsphere:
          cloneMode: Full
          cpus: 4
          datacenter: DC0
          datastore: LocalDS_0
          diskGiB: 80
          folder: /DC0/vm
          memoryMiB: 8192
          networks:
          - name: VM Network
          resourcePool: /DC0/host/DC0_C0/Resources
          server: 127.0.0.1:43085
          template: win2022
          thumbprint: 46:81:74:FD:18:AE:99:0A:0A:1E:10:56:8E:30:F9:81:9A:8A:CD:23:22:4C:31:9F:4E:C3:EB:4F:6F:29:80:D9
  status:
    capacity:
      cpu: "4"
      memory: 8Gi
    conditions:
    - lastTransitionTime: "2026-12-29T23:39:32Z"
      message: ""
      observedGeneration: 1
      reason: Known
      status: "True"
      type: CapacityKnown
    - lastTransitionTime: "2026-12-29T23:39:32Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    nodeInfo:
      architecture: amd64
      operatingSystem: windows
- apiVersion: v1
  data:
    v1.json: '{"uid":"e6d443ca-e6a8-407b-bb96-0a8477acb44a","owners":{"d75a26dd-ec8e-4a08-94bf-76e17cf2f0dd":"eee97dca-03ca-4f7b-ae54-a7844d3350de","eee97dca-03ca-4f7b-ae54-a7844d3350de":"eee97dca-03ca-4f7b-ae54-a7844d3350de"},"adopted":{"7cbb9578-7b45-493d-a91e-41d46af7e47f":"eee97dca-03ca-4f7b-ae54-a7844d3350de"},"places":[{"cloud":"azure","identity":"azure","subscriptionID":"5d1c0a52-7a3e-4f0b-9c57-2f6a1b8e4d10","resourceGroup":"CAPW-Nodes"},{"cloud":"vsphere","identity":"vsphere","server":"127.0.0.1:43085","thumbprint":"46:81:74:FD:18:AE:99:0A:0A:1E:10:56:8E:30:F9:81:9A:8A:CD:23:22:4C:31:9F:4E:C3:EB:4F:6F:29:80:D9"},{"cloud":"aws","identity":"aws","region":"us-east-1"}]}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-29T23:39:40Z"
    labels:
      clusterctl.cluster.x-k8s.io/move: ""
    name: capw-owners
    namespace: default
    resourceVersion: "1821"
    uid: e6d443ca-e6a8-407b-bb96-0a8477acb44a
- apiVersion: v1
  data:
    v1: '{"config":"late-hvnqb-bw84j","id":"2531d8ae-4499-41a7-bf47-8ed2bcff7c5b","host":{"nodeName":"late-h-eleeb7qs","providerID":"vsphere://7b3cf481-cac9-523a-bc96-decf998ed060"}}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-29T23:40:55Z"
    labels:
      bootstrap.cluster.x-k8s.io/capw-remains: ""
      cluster.x-k8s.io/cluster-name: prod
      clusterctl.cluster.x-k8s.io/move: ""
    name: capw-remains-2531d8ae-4499-41a7-bf47-8ed2bcff7c5b
    namespace: default
    resourceVersion: "1885"
    uid: cdf6d891-503e-4656-9442-e48c4007b729
- apiVersion: v1
  data:
    v1.json: '[{"namespace":"default","name":"late-hvnqb-bw84j","cluster":"prod","pool":"late","node":"late-h-eleeb7qs","version":"v1.34.3","image":"win2022","created":"2026-12-29T23:39:35Z","deleted":"2026-12-29T23:40:40Z","state":"Failed","step":"postJoin/agent","reason":"StepFailed","cause":"Step
      postJoin/agent failed: The hook exited with code 1.","logTail":"Step postJoin/agent\nWriting
      C:\\ProgramData\\capw\\hooks\\postJoin-agent.ps1\nLine 1: The licence server
      said no","deadline":"2026-12-30T00:39:49Z","healthCheck":"Health check failed:
      * Condition BootstrapConfigReady on Machine is reporting status False with reason
      StepFailed for more than 0s","timeline":[{"time":"2026-12-29T23:39:35Z","of":"Machine","what":"created"},{"time":"2026-12-29T23:39:37Z","of":"Bootstrap","what":"data
      made"},{"time":"2026-12-29T23:39:39Z","of":"VM","what":"requested"},{"time":"2026-12-29T23:39:44Z","of":"VM","what":"running
      vsphere://7b3cf481-cac9-523a-bc96-decf998ed060"},{"of":"Step","what":"host done","seconds":1},{"of":"Step","what":"features
      done","seconds":1},{"of":"Step","what":"download done","seconds":0},{"of":"Step","what":"install
      done","seconds":2},{"of":"Step","what":"firewall done","seconds":0},{"of":"Step","what":"reboot
      done","seconds":0},{"of":"Step","what":"files done","seconds":1},{"of":"Step","what":"runtime
      done","seconds":1},{"of":"Step","what":"preJoin/hold done","seconds":10},{"of":"Step","what":"switch
      done","seconds":1},{"of":"Step","what":"kubelet done","seconds":0},{"of":"Step","what":"network
      done","seconds":0},{"of":"Step","what":"kube-proxy done","seconds":0},{"of":"Step","what":"cni
      done","seconds":0},{"of":"Step","what":"postJoin/agent failed"},{"time":"2026-12-29T23:40:27Z","of":"Bootstrap","what":"failed:
      StepFailed"},{"time":"2026-12-29T23:40:40Z","of":"Machine","what":"deleted"}]}]'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-29T23:40:40Z"
    labels:
      bootstrap.cluster.x-k8s.io/capw-failures: ""
      cluster.x-k8s.io/cluster-name: prod
    name: prod-capw-failures
    namespace: default
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: prod
      uid: eee97dca-03ca-4f7b-ae54-a7844d3350de
    resourceVersion: "1824"
    uid: 6c8484f5-4d8e-44b5-9989-c4b3ba8f03d7

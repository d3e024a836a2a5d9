---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: windowsattachedclusters.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: WindowsAttachedCluster
    listKind: WindowsAttachedClusterList
    plural: windowsattachedclusters
    shortNames:
    - wac
    singular: windowsattachedcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.controlPlaneEndpoint.host
      name: Endpoint
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="Paused")].status
      name: Paused
      priority: 10
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          WindowsAttachedCluster stands for a cluster that Cluster API did not create. A Cluster names it as both
          infrastructureRef and controlPlaneRef, and the Secret named after the Cluster, ending in -kubeconfig, gives access.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec describes the cluster.
            properties:
              controlPlaneEndpoint:
                description: |-
                  controlPlaneEndpoint is where nodes reach the API server. If unset, the controller fills it from the kubeconfig.
                  Cluster API copies it to the Cluster once, so it cannot change.
                minProperties: 1
                properties:
                  host:
                    description: host is the hostname on which the API server is serving.
                    maxLength: 512
                    minLength: 1
                    type: string
                  port:
                    description: port is the port on which the API server is serving.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: it cannot change; correct spec.controlPlaneEndpoint of
                    the Cluster, which is what nodes use
                  rule: (!has(oldSelf.host) || has(self.host) && self.host == oldSelf.host)
                    && (!has(oldSelf.port) || has(self.port) && self.port == oldSelf.port)
            type: object
          status:
            description: status is the result of the last probe.
            properties:
              conditions:
                description: conditions are Ready, Available, AccessGranted and Paused.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              externalManagedControlPlane:
                description: externalManagedControlPlane is always true. Without it
                  Cluster API neither drains nor deletes Nodes.
                type: boolean
              initialization:
                description: initialization is part of the Cluster API contract.
                properties:
                  controlPlaneInitialized:
                    description: controlPlaneInitialized answers for the Cluster's
                      controlPlaneRef.
                    type: boolean
                  provisioned:
                    description: provisioned answers for the Cluster's infrastructureRef.
                    type: boolean
                type: object
              observedGeneration:
                description: observedGeneration is the latest generation that the
                  controller has handled.
                format: int64
                type: integer
              tokenExpirationTime:
                description: tokenExpirationTime is when the token from capw attach
                  ends. The controller replaces it long before that.
                format: date-time
                type: string
              version:
                description: version of the API server.
                maxLength: 256
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

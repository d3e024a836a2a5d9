---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    clusterctl.cluster.x-k8s.io/move: ""
  name: windowspatchpolicies.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: WindowsPatchPolicy
    listKind: WindowsPatchPolicyList
    plural: windowspatchpolicies
    shortNames:
    - wpp
    singular: windowspatchpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.machineDeploymentName
      name: Pool
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.currentImage.name
      name: Image
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.next
      name: Next
      priority: 10
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          WindowsPatchPolicy moves one pool to each new image, after a canary has proved it. It needs the feature gate
          PatchPolicies.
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
            description: spec says which pool is patched, when and how.
            properties:
              approval:
                description: |-
                  approval is Automatic to try each new image unasked. With Manual, approvedImage or capw patch start must ask for
                  it. Default: Manual.
                enum:
                - Automatic
                - Manual
                type: string
              approvedImage:
                description: approvedImage is the name or ID of the image to move
                  to, with Manual approval.
                maxLength: 512
                type: string
              canary:
                description: canary describes the Machines that try an image beside
                  the pool.
                properties:
                  machines:
                    description: 'machines is their number. Default: 1.'
                    format: int32
                    maximum: 10
                    minimum: 1
                    type: integer
                  soakSeconds:
                    description: 'soakSeconds is how long they must all work without
                      a break. Default: 1800.'
                    format: int32
                    maximum: 604800
                    minimum: 0
                    type: integer
                type: object
              machineDeploymentName:
                description: machineDeploymentName names the pool, which is in the
                  same namespace.
                maxLength: 63
                minLength: 1
                type: string
              minImageAgeDays:
                description: 'minImageAgeDays is how long an image must have been
                  published before it is tried. Default: 0.'
                format: int32
                maximum: 365
                minimum: 0
                type: integer
              onFailure:
                description: 'onFailure is Halt to leave the Machines of a rejected
                  image for you to look at. Default: RollBack.'
                enum:
                - RollBack
                - Halt
                type: string
              topology:
                description: topology names a pool of a Cluster with a ClusterClass,
                  whose MachineDeployment has a generated name.
                properties:
                  clusterName:
                    description: clusterName names the Cluster, which is in the same
                      namespace.
                    maxLength: 63
                    minLength: 1
                    type: string
                  name:
                    description: name of the entry in its spec.topology.workers.machineDeployments.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - clusterName
                - name
                type: object
              windows:
                description: 'windows are the times at which a patch may start and
                  replace Machines. A rollback waits for none. Default: any time.'
                items:
                  description: MaintenanceWindow is a time that comes again each week.
                  properties:
                    days:
                      description: 'days on which the window opens. Default: every
                        day.'
                      items:
                        enum:
                        - Mon
                        - Tue
                        - Wed
                        - Thu
                        - Fri
                        - Sat
                        - Sun
                        type: string
                      maxItems: 7
                      type: array
                      x-kubernetes-list-type: set
                    hours:
                      description: hours for which it stays open, whatever the clocks
                        do meanwhile.
                      format: int32
                      maximum: 168
                      minimum: 1
                      type: integer
                    start:
                      description: |-
                        start is the local time at which it opens, such as "02:00". If summer time skips that, it opens when the clocks
                        change. If the time comes twice, it opens at the first.
                      maxLength: 16
                      type: string
                    timeZone:
                      description: 'timeZone is a name of the IANA database, such
                        as Europe/Berlin. Default: UTC.'
                      maxLength: 64
                      type: string
                  required:
                  - hours
                  - start
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
            type: object
            x-kubernetes-validations:
            - message: name the pool in exactly one of machineDeploymentName and topology
              rule: has(self.machineDeploymentName) != has(self.topology)
          status:
            description: status says what the policy is doing, and what comes next.
            properties:
              candidateImage:
                description: candidateImage is the one that the canary is trying.
                properties:
                  id:
                    description: id is the AMI's ID, the Azure URN or resource ID,
                      or the vSphere template's instance UUID.
                    type: string
                  name:
                    description: name is for people.
                    type: string
                  published:
                    description: published is when it was made, if the cloud tells.
                    format: date-time
                    type: string
                required:
                - id
                - name
                type: object
              conditions:
                description: conditions are Ready and Paused.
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
              currentImage:
                description: currentImage is the last good one, which the pool's new
                  Machines get.
                properties:
                  id:
                    description: id is the AMI's ID, the Azure URN or resource ID,
                      or the vSphere template's instance UUID.
                    type: string
                  name:
                    description: name is for people.
                    type: string
                  published:
                    description: published is when it was made, if the cloud tells.
                    format: date-time
                    type: string
                required:
                - id
                - name
                type: object
              lastRequest:
                description: lastRequest answers the last command of capw patch.
                properties:
                  id:
                    description: id of the command.
                    type: string
                  message:
                    description: message goes with the reason.
                    type: string
                  reason:
                    description: 'reason is set if the command changed nothing: UpToDate,
                      Rejected or Refused.'
                    type: string
                required:
                - id
                type: object
              lastResult:
                description: lastResult is how the last patch ended. It is empty while
                  one is on its way.
                properties:
                  cause:
                    description: cause of a rejection or an abandonment.
                    type: string
                  image:
                    description: image that was tried.
                    properties:
                      id:
                        description: id is the AMI's ID, the Azure URN or resource
                          ID, or the vSphere template's instance UUID.
                        type: string
                      name:
                        description: name is for people.
                        type: string
                      published:
                        description: published is when it was made, if the cloud tells.
                        format: date-time
                        type: string
                    required:
                    - id
                    - name
                    type: object
                  outcome:
                    description: outcome is Abandoned if the image was withdrawn,
                      or the pool asked for another kind.
                    enum:
                    - Patched
                    - Rejected
                    - Abandoned
                    type: string
                  time:
                    description: time of the outcome.
                    format: date-time
                    type: string
                required:
                - image
                - outcome
                - time
                type: object
              machineDeploymentName:
                description: machineDeploymentName is the pool that was found.
                type: string
              message:
                description: message says what the policy is doing.
                type: string
              newestImage:
                description: newestImage is the newest that the cloud has of the pool's
                  kind.
                properties:
                  id:
                    description: id is the AMI's ID, the Azure URN or resource ID,
                      or the vSphere template's instance UUID.
                    type: string
                  name:
                    description: name is for people.
                    type: string
                  published:
                    description: published is when it was made, if the cloud tells.
                    format: date-time
                    type: string
                required:
                - id
                - name
                type: object
              next:
                description: next says what comes next.
                type: string
              nextTime:
                description: nextTime is when, if that depends on the clock.
                format: date-time
                type: string
              phase:
                description: phase of the patch.
                enum:
                - Idle
                - Canary
                - Soaking
                - Rolling
                - RollingBack
                - Halted
                type: string
              previousImage:
                description: previousImage is the one that capw patch rollback goes
                  back to.
                properties:
                  id:
                    description: id is the AMI's ID, the Azure URN or resource ID,
                      or the vSphere template's instance UUID.
                    type: string
                  name:
                    description: name is for people.
                    type: string
                  published:
                    description: published is when it was made, if the cloud tells.
                    format: date-time
                    type: string
                required:
                - id
                - name
                type: object
              rejectedImages:
                description: rejectedImages are the last 24 that were rejected, oldest
                  first.
                items:
                  description: PatchResult is what became of an image.
                  properties:
                    cause:
                      description: cause of a rejection or an abandonment.
                      type: string
                    image:
                      description: image that was tried.
                      properties:
                        id:
                          description: id is the AMI's ID, the Azure URN or resource
                            ID, or the vSphere template's instance UUID.
                          type: string
                        name:
                          description: name is for people.
                          type: string
                        published:
                          description: published is when it was made, if the cloud
                            tells.
                          format: date-time
                          type: string
                      required:
                      - id
                      - name
                      type: object
                    outcome:
                      description: outcome is Abandoned if the image was withdrawn,
                        or the pool asked for another kind.
                      enum:
                      - Patched
                      - Rejected
                      - Abandoned
                      type: string
                    time:
                      description: time of the outcome.
                      format: date-time
                      type: string
                  required:
                  - image
                  - outcome
                  - time
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

package v1alpha1

// AWSMachine describes an EC2 instance. Placement that is left out comes from the Cluster's AWSCluster or
// AWSManagedControlPlane, or else from one of the cluster's workers.
type AWSMachine struct {
	// instanceType is an x86-64 type, such as m5a.large.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	InstanceType string `json:"instanceType"`

	// image to boot. Default: Windows Server 2022 Core.
	// +optional
	Image AWSImage `json:"image,omitempty,omitzero"`

	// region of the instance, in any partition.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Region string `json:"region,omitempty"`

	// subnetID of the instance. Default: a private subnet in the Machine's failure domain.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	SubnetID string `json:"subnetID,omitempty"`

	// subnet chooses the subnet by filters, in the Machine's failure domain. A subnetID beside it must be one that matches.
	// +optional
	Subnet *AWSSubnetSelector `json:"subnet,omitempty"`

	// securityGroupIDs replace those that would be inherited.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=64
	SecurityGroupIDs []string `json:"securityGroupIDs,omitempty"`

	// securityGroups replace those that would be inherited, together with securityGroupIDs.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	SecurityGroups []AWSResourceReference `json:"securityGroups,omitempty"`

	// additionalSecurityGroups are added to the others, whether those are named or inherited.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	AdditionalSecurityGroups []AWSResourceReference `json:"additionalSecurityGroups,omitempty"`

	// instanceProfile is the name or ARN of an IAM instance profile. Default: that of a worker.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	InstanceProfile string `json:"instanceProfile,omitempty"`

	// keyName names the RSA key pair that decrypts the Administrator's password. Default: none.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	KeyName string `json:"keyName,omitempty"`

	// rootVolume is an encrypted volume. Default: 100 GiB, or the image's size if that is more.
	// +optional
	RootVolume AWSVolume `json:"rootVolume,omitempty,omitzero"`

	// dataVolumes are encrypted volumes that are deleted with the instance.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	DataVolumes []AWSVolume `json:"dataVolumes,omitempty"`

	// cpuOptions of the instance.
	// +optional
	CPUOptions AWSCPUOptions `json:"cpuOptions,omitempty,omitzero"`

	// capacityReservationId names the Capacity Reservation that the instance must run in.
	// +optional
	// +kubebuilder:validation:Pattern=`^cr-[0-9a-f]+$`
	// +kubebuilder:validation:MaxLength=32
	CapacityReservationID string `json:"capacityReservationId,omitempty"`

	// capacityReservationPreference says whether the instance may, must not or must run in a reservation. Default: Open.
	// +optional
	// +kubebuilder:validation:Enum=Open;None;CapacityReservationsOnly
	CapacityReservationPreference string `json:"capacityReservationPreference,omitempty"`

	// tenancy is dedicated for hardware of your account's own, and host for a Dedicated Host. Default: the VPC's.
	// +optional
	// +kubebuilder:validation:Enum=default;dedicated;host
	Tenancy string `json:"tenancy,omitempty"`

	// hostID names the Dedicated Host. Default: any that has auto-placement on.
	// +optional
	// +kubebuilder:validation:Pattern=`^h-[0-9a-f]+$`
	// +kubebuilder:validation:MaxLength=32
	HostID string `json:"hostID,omitempty"`

	// hostAffinity is host for an instance that must return to its Dedicated Host after a stop. Default: default.
	// +optional
	// +kubebuilder:validation:Enum=default;host
	HostAffinity string `json:"hostAffinity,omitempty"`

	// placementGroupName names a placement group that exists.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	PlacementGroupName string `json:"placementGroupName,omitempty"`

	// placementGroupPartition is a partition of a group with that strategy. Default: EC2 chooses.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=7
	PlacementGroupPartition int32 `json:"placementGroupPartition,omitempty"`

	Options `json:",inline"`
}

// NamesGroups is true if the security groups are not to be inherited.
func (m *AWSMachine) NamesGroups() bool { return len(m.SecurityGroupIDs)+len(m.SecurityGroups) > 0 }

// AWSCPUOptions are those of an instance.
type AWSCPUOptions struct {
	// nestedVirtualization lets the instance run Hyper-V. Default: enabled if the node has runtime.isolation HyperV.
	// +optional
	// +kubebuilder:validation:Enum=enabled;disabled
	NestedVirtualization string `json:"nestedVirtualization,omitempty"`
}

// AWSSubnetSelector matches subnets of one VPC.
type AWSSubnetSelector struct {
	// filters are those of EC2's DescribeSubnets. All must match.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Filters []AWSFilter `json:"filters"`
}

// AWSResourceReference is one security group by ID, or all that match filters.
//
// +kubebuilder:validation:XValidation:rule="has(self.id) != has(self.filters)",message="set either id or filters"
type AWSResourceReference struct {
	// id of the group.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	ID string `json:"id,omitempty"`

	// filters are those of EC2's DescribeSecurityGroups. All must match, in the subnet's VPC.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Filters []AWSFilter `json:"filters,omitempty"`
}

// AWSFilter is a filter of EC2's.
type AWSFilter struct {
	// name of the filter, such as tag:Name.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Name string `json:"name"`

	// values, of which one must match. In them * and ? are wildcards.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=255
	Values []string `json:"values"`
}

// AWSVolume is an EBS volume.
type AWSVolume struct {
	// sizeGiB of the volume. A data volume needs it.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=16384
	SizeGiB int32 `json:"sizeGiB,omitempty"`

	// type of the volume. Default: gp3.
	// +optional
	// +kubebuilder:validation:Enum=gp3;gp2;io1;io2;st1;sc1;standard
	Type string `json:"type,omitempty"`

	// iops is the number of operations a second of gp3, io1 or io2. The last two need it. Default for gp3: 3000.
	// +optional
	// +kubebuilder:validation:Minimum=100
	// +kubebuilder:validation:Maximum=256000
	IOPS int32 `json:"iops,omitempty"`

	// throughput of gp3, in MiB/s. Default: 125.
	// +optional
	// +kubebuilder:validation:Minimum=125
	// +kubebuilder:validation:Maximum=2000
	Throughput int32 `json:"throughput,omitempty"`

	// kmsKeyID encrypts the volume. Default: the account's key for EBS.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	KMSKeyID string `json:"kmsKeyID,omitempty"`
}

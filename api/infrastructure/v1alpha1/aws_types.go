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

	// securityGroupIDs replace those that would be inherited.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=64
	SecurityGroupIDs []string `json:"securityGroupIDs,omitempty"`

	// instanceProfile is the name or ARN of an IAM instance profile. Default: that of a worker.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	InstanceProfile string `json:"instanceProfile,omitempty"`

	// keyName names the RSA key pair that decrypts the Administrator's password. Default: none.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	KeyName string `json:"keyName,omitempty"`

	// rootVolume is an encrypted gp3 volume. Default: 100 GiB, or the image's size if that is more.
	// +optional
	RootVolume AWSVolume `json:"rootVolume,omitempty,omitzero"`

	// dataVolumes are encrypted gp3 volumes that are deleted with the instance.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	DataVolumes []AWSVolume `json:"dataVolumes,omitempty"`

	Options `json:",inline"`
}

// AWSVolume is an EBS volume.
type AWSVolume struct {
	// sizeGiB of the volume.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=16384
	SizeGiB int32 `json:"sizeGiB"`

	// kmsKeyID encrypts the volume. Default: the account's key for EBS.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	KMSKeyID string `json:"kmsKeyID,omitempty"`
}

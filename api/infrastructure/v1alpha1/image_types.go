package v1alpha1

// StockImage is one of the images that a cloud publishes. Its newest version is looked up once for each MachineSet and
// region, and then kept until the cloud withdraws it.
type StockImage struct {
	// release of Windows Server. Default: "2022".
	// +optional
	// +kubebuilder:validation:Enum="2019";"2022";"2025"
	Release string `json:"release,omitempty"`

	// installation is Full for the desktop. Default: Core.
	// +optional
	// +kubebuilder:validation:Enum=Core;Full
	Installation string `json:"installation,omitempty"`
}

// AWSImage is an AMI, by ID or by release.
//
// +kubebuilder:validation:XValidation:rule="!has(self.id) || !(has(self.release) || has(self.installation) || has(self.variant))",message="set id, or release, installation and variant, not both"
type AWSImage struct {
	StockImage `json:",inline"`

	// variant is EKS for the EKS-optimized AMI of the Machine's Kubernetes version. Default: Base.
	// +optional
	// +kubebuilder:validation:Enum=Base;EKS
	Variant string `json:"variant,omitempty"`

	// id of a Windows AMI.
	// +optional
	// +kubebuilder:validation:Pattern=`^ami-[0-9a-f]+$`
	// +kubebuilder:validation:MaxLength=64
	ID string `json:"id,omitempty"`
}

// AzureImage is an image by release, URN or ID.
//
// +kubebuilder:validation:XValidation:rule="[has(self.id), has(self.urn), has(self.release) || has(self.installation)].filter(given, given).size() <= 1",message="set only one of id, urn, and release with installation"
type AzureImage struct {
	StockImage `json:",inline"`

	// urn is a marketplace image, as publisher:offer:sku:version. The version latest is looked up like a release.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	URN string `json:"urn,omitempty"`

	// id is the resource ID of a gallery image or one of its versions, or of a managed image. Without a version, the
	// latest is looked up like a release.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	ID string `json:"id,omitempty"`
}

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

// AWSImage is an AMI, by ID, by release or by selector.
//
// +kubebuilder:validation:XValidation:rule="!has(self.selector) || !(has(self.id) || has(self.release) || has(self.installation) || has(self.variant))",message="selector chooses the image alone; remove id, release, installation and variant"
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

	// selector chooses the newest Windows AMI that matches. That is looked up and kept like a release.
	// +optional
	Selector *AMISelector `json:"selector,omitempty"`
}

// IsStock is true of an image that is named by its release.
func (i AWSImage) IsStock() bool { return i.ID == "" && i.Selector == nil }

// AMISelector matches the AMIs that meet all that it asks for.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) || has(self.tags) || has(self.filters)",message="set name, tags or filters, or any Windows AMI of the owners would match"
type AMISelector struct {
	// owners are the IDs of the accounts that you trust, or self, or amazon. Anyone can publish an AMI of any name.
	// +required
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=12
	// +kubebuilder:validation:items:Pattern=`^([0-9]{12}|self|amazon)$`
	Owners []string `json:"owners"`

	// name of the AMI, in which * and ? are wildcards.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Name string `json:"name,omitempty"`

	// tags that the AMI must have. The value * matches any. An account sees only the tags that it has set itself.
	// +optional
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=20
	Tags map[string]string `json:"tags,omitempty"`

	// filters are those of EC2's DescribeImages.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Filters []AWSFilter `json:"filters,omitempty"`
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

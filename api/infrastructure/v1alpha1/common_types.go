package v1alpha1

// Options are those that AWS and Azure share.
type Options struct {
	// spot asks for spare capacity, which the cloud may take back.
	// +optional
	Spot *Spot `json:"spot,omitempty"`

	// publicIP gives the VM a public address. Default: false, unless a worker has one and the subnet no other way out.
	// +optional
	PublicIP *bool `json:"publicIP,omitempty"`

	// ipForwarding lets the VM send and receive with its pods' addresses. On AWS it turns the source/destination check
	// off. Default: true with Flannel host-gw, a worker's with the network plugin none, and otherwise false.
	// +optional
	IPForwarding *bool `json:"ipForwarding,omitempty"`

	// rdp opens Remote Desktop, in a security group that CAPW makes and removes. Default: closed.
	// +optional
	RDP *RDP `json:"rdp,omitempty"`

	// ownGPUDrivers allows a GPU size on a stock image, which has no drivers: you install them, as in a preJoin hook.
	// +optional
	OwnGPUDrivers bool `json:"ownGPUDrivers,omitempty"`
}

// HasPublicIP is true if publicIP is.
func (o Options) HasPublicIP() bool { return o.PublicIP != nil && *o.PublicIP }

// Spot sets the terms for spare capacity.
type Spot struct {
	// maxPrice in US dollars an hour, such as "0.05". Default: the price on demand.
	// +optional
	// +kubebuilder:validation:Pattern=`^[0-9]+(\.[0-9]+)?$`
	// +kubebuilder:validation:MaxLength=16
	MaxPrice string `json:"maxPrice,omitempty"`
}

// RDP says who may reach Remote Desktop.
type RDP struct {
	// allowFrom lists IPv4 ranges.
	// +required
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=18
	AllowFrom []string `json:"allowFrom"`
}

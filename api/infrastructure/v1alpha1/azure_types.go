package v1alpha1

// AzureMachine describes an Azure VM. Placement that is left out comes from the Cluster's AzureCluster, or else from
// one of the cluster's workers.
type AzureMachine struct {
	// vmSize is an x86-64 size, such as Standard_D2s_v5.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	VMSize string `json:"vmSize"`

	// image to boot. Default: Windows Server 2022 Core.
	// +optional
	Image AzureImage `json:"image,omitempty,omitzero"`

	// environment is the Azure cloud. Default: the AzureCluster's, or else AzurePublicCloud.
	// +optional
	// +kubebuilder:validation:Enum=AzurePublicCloud;AzureChinaCloud;AzureUSGovernmentCloud
	Environment string `json:"environment,omitempty"`

	// subscriptionID of the VM.
	// +optional
	// +kubebuilder:validation:MaxLength=36
	SubscriptionID string `json:"subscriptionID,omitempty"`

	// resourceGroup of the VM.
	// +optional
	// +kubebuilder:validation:MaxLength=90
	ResourceGroup string `json:"resourceGroup,omitempty"`

	// location of the VM, such as westeurope.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Location string `json:"location,omitempty"`

	// subnetID is the resource ID of the subnet.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	SubnetID string `json:"subnetID,omitempty"`

	// outboundPoolID is the resource ID of a load balancer's backend pool, through which the VM reaches the internet.
	// It is inherited together with the subnet, unless the VM has a public address or the subnet a NAT gateway, and also
	// for a worker's subnet that has no other way out.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	OutboundPoolID string `json:"outboundPoolID,omitempty"`

	// networkInterfaceID is the resource ID of a NIC to use as it is. It is not deleted with the VM.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	NetworkInterfaceID string `json:"networkInterfaceID,omitempty"`

	// acceleratedNetworking turns on SR-IOV. Default: false.
	// +optional
	AcceleratedNetworking bool `json:"acceleratedNetworking,omitempty"`

	// dnsServers are the IP addresses of the NIC's DNS servers. Default: the virtual network's.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MaxLength=39
	DNSServers []string `json:"dnsServers,omitempty"`

	// osDisk is the system disk. Default: the image's size, on StandardSSD_LRS.
	// +optional
	OSDisk AzureDisk `json:"osDisk,omitempty,omitzero"`

	// dataDisks are empty disks that are deleted with the VM.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:XValidation:rule="has(self.sizeGiB)",message="set sizeGiB"
	DataDisks []AzureDisk `json:"dataDisks,omitempty"`

	// systemAssignedIdentity gives the VM a managed identity of its own.
	// +optional
	SystemAssignedIdentity bool `json:"systemAssignedIdentity,omitempty"`

	// userAssignedIdentities are the resource IDs of managed identities for the VM.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=512
	UserAssignedIdentities []string `json:"userAssignedIdentities,omitempty"`

	// trustedLaunch turns on Secure Boot and a virtual TPM. Default: false, whatever the subscription's default.
	// +optional
	TrustedLaunch bool `json:"trustedLaunch,omitempty"`

	// encryptionAtHost also encrypts the temporary disk and the caches. The subscription must have that feature.
	// +optional
	EncryptionAtHost bool `json:"encryptionAtHost,omitempty"`

	// capacityReservationGroupID is the resource ID of a group with a reservation for the VM's size and zone.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	CapacityReservationGroupID string `json:"capacityReservationGroupID,omitempty"`

	// availabilitySet names one in the VM's resource group, which spreads VMs that have no zone.
	// +optional
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9]([\w.-]*\w)?$`
	// +kubebuilder:validation:MaxLength=80
	AvailabilitySet string `json:"availabilitySet,omitempty"`

	// hybridBenefit says that you hold a Windows Server licence for the VM.
	// +optional
	HybridBenefit bool `json:"hybridBenefit,omitempty"`

	Options `json:",inline"`
}

// AzureDisk is a managed disk.
type AzureDisk struct {
	// sizeGiB of the disk.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=32767
	SizeGiB int32 `json:"sizeGiB,omitempty"`

	// type of storage. Default: StandardSSD_LRS, or Standard_LRS for an ephemeral disk.
	// +optional
	// +kubebuilder:validation:Enum=Standard_LRS;StandardSSD_LRS;StandardSSD_ZRS;Premium_LRS;Premium_ZRS
	Type string `json:"type,omitempty"`

	// cachingType on the host. Default: ReadWrite for the system disk, ReadOnly for an ephemeral one, Azure's for data.
	// +optional
	// +kubebuilder:validation:Enum=None;ReadOnly;ReadWrite
	CachingType string `json:"cachingType,omitempty"`

	// diskEncryptionSet encrypts the disk with a key of your own. Default: Azure's key.
	// +optional
	DiskEncryptionSet AzureDiskEncryptionSet `json:"diskEncryptionSet,omitempty,omitzero"`

	// diffDiskSettings make the system disk ephemeral: it is kept on the host, and lost if the VM leaves that.
	// +optional
	DiffDiskSettings AzureDiffDiskSettings `json:"diffDiskSettings,omitempty,omitzero"`
}

// IsEphemeral is true of a disk on the host's own storage.
func (d AzureDisk) IsEphemeral() bool { return d.DiffDiskSettings.Option != "" }

// AzureDiskEncryptionSet names a disk encryption set.
type AzureDiskEncryptionSet struct {
	// id is the resource ID of a set in the VM's subscription and location.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	ID string `json:"id"`
}

// AzureDiffDiskSettings describe an ephemeral system disk.
type AzureDiffDiskSettings struct {
	// option is always Local.
	// +required
	// +kubebuilder:validation:Enum=Local
	Option string `json:"option"`

	// placement is the local storage that holds the disk. Default: the first of the three that the size has.
	// +optional
	// +kubebuilder:validation:Enum=CacheDisk;ResourceDisk;NvmeDisk
	Placement string `json:"placement,omitempty"`
}

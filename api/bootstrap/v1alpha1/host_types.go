package v1alpha1

// Proxy is an HTTP proxy for downloads, hooks and every service.
type Proxy struct {
	// http is the URL of the proxy for http requests.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	HTTP string `json:"http,omitempty"`

	// https is the URL of the proxy for https requests.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	HTTPS string `json:"https,omitempty"`

	// noProxy lists hosts, domains and ranges that are reached directly. The API server, the metadata address and the
	// cluster's ranges and domain always are.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=259
	NoProxy []string `json:"noProxy,omitempty"`

	// secretRef holds a login for Basic authentication. It never appears in user data, and on the node only SYSTEM and
	// Administrators can read it.
	// +optional
	SecretRef SecretReference `json:"secretRef,omitempty,omitzero"`
}

// SSH turns on the OpenSSH server. An image that lacks it gets it from Windows Update.
type SSH struct {
	// authorizedKeys may log in as any administrator. Password logins are turned off.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=4096
	AuthorizedKeys []string `json:"authorizedKeys,omitempty"`
}

// Domain joins the host to Active Directory, as gMSA needs.
type Domain struct {
	// name of the domain, such as corp.example.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// ou is the distinguished name of the unit for the computer's account. It is required with directory.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	OU string `json:"ou,omitempty"`

	// groups are the distinguished names of groups that the computer joins, such as one that may read a gMSA's password.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=1024
	Groups []string `json:"groups,omitempty"`

	// directory has the manager make each node's account, so that no node gets a user's password.
	// +optional
	Directory Directory `json:"directory,omitempty,omitzero"`

	// onDelete is what becomes of the account when its VM is gone. Only with directory. Default: Delete.
	// +optional
	OnDelete AccountPolicy `json:"onDelete,omitempty"`

	// secretRef holds a user with which the node joins by itself. It is required without directory.
	// +optional
	SecretRef SecretReference `json:"secretRef,omitempty,omitzero"`
}

// Time sets the host's clock.
type Time struct {
	// zone is a Windows time zone, such as UTC or W. Europe Standard Time.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Zone string `json:"zone,omitempty"`

	// ntpServers are host names or addresses.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=253
	NTPServers []string `json:"ntpServers,omitempty"`
}

// Logs bounds the logs of the script and of the programs that it runs.
type Logs struct {
	// maxSizeMiB is the size at which a log is rotated. Default: 100.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2047
	MaxSizeMiB int32 `json:"maxSizeMiB,omitempty"`

	// maxFiles is the number of rotated files that are kept of each log. Default: 3.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	MaxFiles int32 `json:"maxFiles,omitempty"`
}

// Addon is a service that runs beside the kubelet.
type Addon struct {
	// name of the add-on.
	// +required
	Name AddonName `json:"name"`

	// version of the add-on, such as 0.31.8. Default: one that CAPW knows.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Version string `json:"version,omitempty"`

	// clientCA is the CA, in PEM, whose client certificates may scrape windows-exporter. It is required on EKS and
	// OpenShift. Default: the cluster's CA.
	// +optional
	// +kubebuilder:validation:MaxLength=65536
	ClientCA string `json:"clientCA,omitempty"`
}

// AddonName names an add-on.
//
// +kubebuilder:validation:Enum=windows-exporter;csi-proxy;ccg-azure-key-vault
type AddonName string

// The add-ons.
const (
	AddonWindowsExporter AddonName = "windows-exporter"
	AddonCSIProxy        AddonName = "csi-proxy"
	AddonKeyVault        AddonName = "ccg-azure-key-vault"
)

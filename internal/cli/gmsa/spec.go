// Package gmsa writes and checks what pods need to run as a group managed service account.
package gmsa

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capw-project/cluster-api-provider-windows/internal/directory"
)

const (
	resource = "gmsacredentialspecs"

	keyVaultPlugin = "{CCC2A336-D7F3-4818-A213-272B7924213E}"
	awsPlugin      = "{859E1386-BDB4-49E8-85C7-3070B13920E1}"
)

var kind = schema.GroupVersionKind{Group: "windows.k8s.io", Version: "v1", Kind: "GMSACredentialSpec"}

// Use is a gMSA's place in a cluster.
type Use struct {
	// Account is its name in the directory, and Name that of its GMSACredentialSpec.
	Account, Name string
	// ServiceAccounts are those of the pods that run as it.
	ServiceAccounts []client.ObjectKey
}

// credentialSpec is what Windows reads.
type credentialSpec struct {
	CmsPlugins       []string `json:"CmsPlugins"`
	DomainJoinConfig struct {
		DNSName     string `json:"DnsName"`
		Forest      string `json:"DnsTreeName"`
		NetBIOSName string `json:"NetBiosName"`
		SID         string `json:"Sid"`
		GUID        string `json:"Guid"`
		Account     string `json:"MachineAccountName"`
	} `json:"DomainJoinConfig"`
	ActiveDirectoryConfig struct {
		Accounts []scopedAccount `json:"GroupManagedServiceAccounts"`
		Plugin   *Plugin         `json:"HostAccountConfig,omitempty"`
	} `json:"ActiveDirectoryConfig"`
}

type scopedAccount struct {
	Name  string `json:"Name"`
	Scope string `json:"Scope"`
}

// Plugin gets a user's login for a node outside the domain, which reads the gMSA's password with that.
type Plugin struct {
	Version string `json:"PortableCcgVersion"`
	GUID    string `json:"PluginGUID"`
	Input   string `json:"PluginInput"`
}

var (
	guid      = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
	secretURI = regexp.MustCompile(`^https://[\w.-]+/secrets/[\w-]+(/\w*)?$`)
	secretARN = regexp.MustCompile(`^arn:aws[\w-]*:(secretsmanager:[\w-]+:\d{12}:secret:|ssm:[\w-]+:\d{12}:parameter/)\S+$`)
)

// OtherPlugin takes a GUID with or without braces.
func OtherPlugin(id, input string) (*Plugin, error) {
	if id = strings.Trim(id, "{}"); !guid.MatchString(id) {
		return nil, fmt.Errorf("%q is not a GUID; take the plugin's from its documentation", id)
	}
	return &Plugin{Version: "1", GUID: "{" + strings.ToUpper(id) + "}", Input: input}, nil
}

// KeyVaultPlugin reads a secret as the managed identity with an object ID.
func KeyVaultPlugin(secret, identity string) (*Plugin, error) {
	if !secretURI.MatchString(secret) {
		return nil, fmt.Errorf("%q is not a secret of Key Vault; write it as https://VAULT.vault.azure.net/secrets/NAME", secret)
	} else if !guid.MatchString(identity) {
		return nil, fmt.Errorf("%q is not an object ID; give the principalId that az identity show prints", identity)
	}
	return OtherPlugin(keyVaultPlugin, "ObjectId="+identity+";SecretUri="+secret)
}

// AWSPlugin reads a secret as the instance's role.
func AWSPlugin(arn string) (*Plugin, error) {
	if !secretARN.MatchString(arn) {
		return nil, fmt.Errorf("%q is not the ARN of a secret or a parameter; write it as arn:aws:secretsmanager:REGION:ACCOUNT:secret:NAME", arn)
	}
	input, err := json.Marshal(map[string]string{"credentialArn": arn})
	if err != nil {
		return nil, err
	}
	return OtherPlugin(awsPlugin, string(input))
}

// Objects returns the credential spec, and the rights to use it. The plugin is nil for nodes in the domain.
func (u Use) Objects(account *directory.GMSA, plugin *Plugin) ([]client.Object, error) {
	spec, domain := credentialSpec{CmsPlugins: []string{"ActiveDirectory"}}, account.Domain
	// The SID and the GUID are the domain's, as Microsoft's New-CredentialSpec writes them.
	join := &spec.DomainJoinConfig
	join.DNSName, join.Forest, join.NetBIOSName, join.SID, join.GUID, join.Account = domain.DNSName, domain.Forest, domain.NetBIOSName, domain.SID, domain.GUID, account.Name
	spec.ActiveDirectoryConfig.Accounts, spec.ActiveDirectoryConfig.Plugin = []scopedAccount{{account.Name, domain.DNSName}, {account.Name, domain.NetBIOSName}}, plugin
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	if err != nil {
		return nil, err
	}
	stored := &unstructured.Unstructured{Object: map[string]any{"credspec": fields}}
	stored.SetGroupVersionKind(kind)
	stored.SetName(u.Name)

	of := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
	}
	role := &rbacv1.ClusterRole{TypeMeta: of("ClusterRole"), ObjectMeta: metav1.ObjectMeta{Name: "gmsa:" + u.Name}, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{kind.Group}, Resources: []string{resource}, ResourceNames: []string{u.Name}, Verbs: []string{"use"}},
	}}
	objects := []client.Object{stored, role}
	// Each has a binding of its own, so that applying one takes no right from another.
	for _, user := range u.ServiceAccounts {
		objects = append(objects, &rbacv1.RoleBinding{
			TypeMeta: of("RoleBinding"), ObjectMeta: metav1.ObjectMeta{Namespace: user.Namespace, Name: role.Name + ":" + user.Name},
			RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: role.Kind, Name: role.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: user.Namespace, Name: user.Name}},
		})
	}
	return objects, nil
}

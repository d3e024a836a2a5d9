package command

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capw-project/cluster-api-provider-windows/internal/cli/gmsa"
	"github.com/capw-project/cluster-api-provider-windows/internal/directory"
)

// gmsaFlags are those of both gmsa commands.
type gmsaFlags struct {
	directoryFlags

	management connectionFlags
	output     outputFlag

	name            string
	serviceAccounts []string
}

func (f *gmsaFlags) addTo(command *cobra.Command) {
	f.management.addTo(command)
	f.output.addTo(command)
	f.directoryFlags.addTo(command, "Default: the pool's domain.directory, with its CA and user.", "any user of the domain")
	flags := command.Flags()
	flags.StringVar(&f.name, "name", "", "The name of the GMSACredentialSpec. Default: the account's, in lower case.")
	flags.StringArrayVar(&f.serviceAccounts, "service-account", nil, "The ServiceAccount of the pods, as NAMESPACE/NAME. It may be repeated. Default: default/ and the spec's name.")
}

func (f *gmsaFlags) use(account string) (gmsa.Use, error) {
	use := gmsa.Use{Account: account, Name: cmp.Or(f.name, strings.ToLower(strings.TrimSuffix(account, "$")))}
	if len(validation.IsDNS1123Subdomain(use.Name)) > 0 {
		return use, fmt.Errorf("%q cannot be the name of a GMSACredentialSpec; give the account without its domain, or a --name of lower-case letters, digits and hyphens", use.Name)
	}
	for _, given := range f.serviceAccounts {
		namespace, name, _ := strings.Cut(given, "/")
		if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
			return use, fmt.Errorf("--service-account: write %q as NAMESPACE/NAME, such as shop/web", given)
		}
		use.ServiceAccounts = append(use.ServiceAccounts, client.ObjectKey{Namespace: namespace, Name: name})
	}
	// The ServiceAccount default would give the account to every pod that names no other.
	if use.ServiceAccounts == nil {
		use.ServiceAccounts = []client.ObjectKey{{Namespace: "default", Name: use.Name}}
	}
	return use, nil
}

type gmsaSpecFlags struct {
	gmsaFlags

	pool                     string
	keyVaultSecret, identity string
	awsSecret                string
	pluginGUID, pluginInput  string
}

func newGMSASpecCommand() *cobra.Command {
	var f gmsaSpecFlags
	command := &cobra.Command{
		Use:   "spec ACCOUNT",
		Short: "Print a gMSA's credential spec, and the rights to use it",
		Long: `Spec reads a group managed service account from Active Directory. It prints its GMSACredentialSpec, a ClusterRole
to use that, and a RoleBinding for each ServiceAccount. Apply them to the workload cluster.

It reaches the directory from this computer, as the namespace's pools have it in domain.directory. With --url it needs
no cluster. For nodes outside the domain, give the flags of their plugin.`,
		Example: `  capw gmsa spec WebApp01 --service-account shop/web | kubectl --kubeconfig prod.kubeconfig apply -f -
  capw gmsa spec WebApp01 --url ldaps://dc1.corp.example --ca-file ca.pem --username me@corp.example --password-file - \
    --aws-secret arn:aws:secretsmanager:eu-west-1:111122223333:secret:gmsa-AbCdEf`,
		Args: oneName("a gMSA"), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: f.run,
	}
	f.addTo(command)
	flags := command.Flags()
	flags.StringVar(&f.pool, "pool", "", "The pool whose directory to ask, if the namespace has several.")
	flags.StringVar(&f.keyVaultSecret, "key-vault-secret", "", "For the add-on ccg-azure-key-vault, the URL of the secret with a user's login.")
	flags.StringVar(&f.identity, "key-vault-identity", "", "The object ID of the nodes' managed identity, which may read that secret.")
	flags.StringVar(&f.awsSecret, "aws-secret", "", "For the plugin of EKS's AMI, the ARN of the secret or parameter with a user's login.")
	flags.StringVar(&f.pluginGUID, "plugin-guid", "", "The GUID of another plugin.")
	flags.StringVar(&f.pluginInput, "plugin-input", "", "That plugin's input.")
	command.MarkFlagsRequiredTogether("key-vault-secret", "key-vault-identity")
	command.MarkFlagsRequiredTogether("plugin-guid", "plugin-input")
	command.MarkFlagsMutuallyExclusive("key-vault-secret", "aws-secret", "plugin-guid")
	command.MarkFlagsMutuallyExclusive("url", "pool")
	completeFlag(command, "pool", f.management.complete(windowsPoolNames))
	return command
}

func (f *gmsaSpecFlags) plugin(command *cobra.Command) (*gmsa.Plugin, error) {
	switch given := command.Flags().Changed; {
	case given("key-vault-secret"):
		return gmsa.KeyVaultPlugin(f.keyVaultSecret, f.identity)
	case given("aws-secret"):
		return gmsa.AWSPlugin(f.awsSecret)
	case given("plugin-guid"):
		return gmsa.OtherPlugin(f.pluginGUID, f.pluginInput)
	default:
		return nil, nil
	}
}

func (f *gmsaSpecFlags) findAccess(command *cobra.Command) (*directory.Access, error) {
	access, err := f.access(command)
	if access != nil || err != nil {
		return access, err
	}
	management, err := f.management.connect()
	if err != nil {
		return nil, fmt.Errorf("%w. To go without a cluster, %s", err, gmsa.NameTheDirectory)
	}
	lack := "no pool in namespace " + management.namespace + " has a"
	if f.pool == "" {
		access, err = gmsa.OnlyAccess(command.Context(), management, management.namespace)
	} else {
		var pool *gmsa.Pool
		if pool, err = gmsa.FindPool(command.Context(), management, client.ObjectKey{Namespace: management.namespace, Name: f.pool}); err == nil {
			lack = "the pool " + f.pool + " has no"
			access, err = pool.Access(command.Context())
		}
	}
	if access == nil && err == nil {
		err = fmt.Errorf("%s domain.directory; %s", lack, gmsa.NameTheDirectory)
	}
	return access, err
}

func (f *gmsaSpecFlags) run(command *cobra.Command, args []string) error {
	use, useErr := f.use(args[0])
	plugin, pluginErr := f.plugin(command)
	if err := errors.Join(useErr, pluginErr); err != nil {
		return err
	}
	access, err := f.findAccess(command)
	if err != nil {
		return err
	}
	session, err := new(directory.Dialer).Open(command.Context(), *access)
	if err != nil {
		return err
	}
	defer session.Close()
	account, err := session.GMSA(use.Account)
	if err != nil {
		return err
	}
	objects, err := use.Objects(account, plugin)
	if err != nil {
		return err
	}
	return f.output.printObjects(command, objects...)
}

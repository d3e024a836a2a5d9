package gmsa

import (
	"context"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/hostname"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/check"
	"github.com/capw-project/cluster-api-provider-windows/internal/directory"
)

const (
	nodesCheck    = "nodes"
	passwordCheck = "password"
	readersFlag   = "Set-ADServiceAccount -PrincipalsAllowedToRetrieveManagedPassword"
)

func (c *Checker) checkNodes(ctx context.Context) {
	domain := c.Pool.config.Domain
	switch {
	case c.spec != nil && c.spec.ActiveDirectoryConfig.Plugin != nil:
		c.checkPlugin(ctx, strings.ToUpper(c.spec.ActiveDirectoryConfig.Plugin.GUID))
		c.checkPluginUser()
	case c.spec == nil && domain.Name == "":
		c.say(nodesCheck, check.Skipped, "spec must pass first, since it names the plugin of nodes outside the domain")
	case domain.Name == "":
		c.say(nodesCheck, check.Fail, "the nodes join no domain, and the credential spec names no plugin; set domain in the pool's config, or print the spec with a plugin's flags")
	case c.spec != nil && !strings.EqualFold(domain.Name, c.spec.DomainJoinConfig.DNSName):
		c.say(nodesCheck, check.Fail, "the nodes join %s, and the gMSA is in %s; use one domain for both", domain.Name, c.spec.DomainJoinConfig.DNSName)
	case c.account == nil:
		c.say(passwordCheck, check.Skipped, "directory must pass first")
	default:
		c.checkNewNodes()
		c.checkRunningNodes(ctx)
	}
}

func (c *Checker) checkPlugin(ctx context.Context, id string) {
	hasAddon := slices.ContainsFunc(c.Pool.config.Addons, func(addon bootstrapv1.Addon) bool { return addon.Name == bootstrapv1.AddonKeyVault })
	switch {
	case id == keyVaultPlugin && hasAddon:
		c.say(nodesCheck, check.Pass, "the pool has the add-on %s", bootstrapv1.AddonKeyVault)
	case id == keyVaultPlugin:
		c.say(nodesCheck, check.Fail, "the credential spec needs the Key Vault plugin; add %s to the pool's addons, and run capw roll", bootstrapv1.AddonKeyVault)
	case id != awsPlugin:
		c.say(nodesCheck, check.Skipped, "CAPW does not install the plugin %s; see to it that each node has it", id)
	default:
		distribution, err := c.Pool.config.Distribution, error(nil)
		if distribution == "" {
			distribution, err = c.Distribution(ctx)
		}
		if err != nil {
			c.clusterFailed(nodesCheck, err)
		} else if distribution == bootstrapv1.DistributionEKS {
			c.say(nodesCheck, check.Pass, "the pool joins EKS, whose AMI has AWS's plugin")
		} else {
			c.say(nodesCheck, check.Fail, "the credential spec needs the plugin of EKS's AMI, and the cluster is not EKS; join the domain, or use another plugin")
		}
	}
	c.say(nodesCheck, check.Skipped, "whether a node may fetch the plugin's secret, and reaches a domain controller, shows only in a pod")
}

func (c *Checker) checkPluginUser() {
	if c.PluginUser == "" || c.account == nil {
		c.say(passwordCheck, check.Skipped, "it takes the directory, and --plugin-user with the user in the plugin's secret")
		return
	}
	name, _, _ := strings.Cut(c.PluginUser[strings.LastIndex(c.PluginUser, `\`)+1:], "@")
	principal, err := c.session.Principal(c.account.Domain, name)
	if err == nil && principal == nil {
		c.say(passwordCheck, check.Fail, "%s has no user %q; create it, or correct --plugin-user", c.session.Domain, name)
	} else if c.mayRead(principal, err, name, "add the user to a group that may, or name it in "+readersFlag) {
		c.say(passwordCheck, check.Pass, "%s may read the password of %s", name, c.account.Name)
	}
}

// mayRead says all but a pass.
func (c *Checker) mayRead(principal directory.Principal, err error, who, fix string) (may bool) {
	if err == nil {
		may, err = c.account.MayRead(principal)
	}
	if err != nil {
		c.directoryFailed(passwordCheck, err)
	} else if !may {
		c.say(passwordCheck, check.Fail, "%s may not read the password of %s; %s", who, c.account.Name, fix)
	}
	return may
}

func (c *Checker) checkNewNodes() {
	principal, err := c.session.NewComputer(c.account.Domain, c.Pool.config.Domain.Groups)
	if c.mayRead(principal, err, "new nodes", "put a security group that may in domain.groups, or name one of those in "+readersFlag) {
		c.say(passwordCheck, check.Pass, "new nodes may read the password of %s", c.account.Name)
	}
}

func (c *Checker) checkRunningNodes(ctx context.Context) {
	var machines clusterv1.MachineList
	if err := c.Pool.management.List(ctx, &machines, client.InNamespace(c.Pool.Namespace), client.MatchingLabels{clusterv1.MachineDeploymentNameLabel: c.Pool.Name}); err != nil {
		c.say(passwordCheck, check.Skipped, "the pool's Machines: %v", err)
		return
	}
	passed := 0
	for _, machine := range machines.Items {
		if !machine.Status.NodeRef.IsDefined() || !machine.DeletionTimestamp.IsZero() {
			continue
		}
		computer := hostname.For(machine.Name)
		principal, err := c.session.Principal(c.account.Domain, computer+"$")
		switch isMissing := err == nil && principal == nil; {
		case isMissing && settings.HasDirectory(c.Pool.config):
			c.say(passwordCheck, check.Fail, "Machine %s has no computer account %s; replace it, as capw roll %s does", machine.Name, computer, c.Pool.Name)
		case isMissing:
			c.say(passwordCheck, check.Skipped, "Machine %s has no account %s, so its computer may have a name that CAPW did not give", machine.Name, computer)
		case c.mayRead(principal, err, "the computer "+computer+" of Machine "+machine.Name, "add it to a group that may and restart it, or replace the Machine"):
			passed++
		}
	}
	if passed > 0 {
		c.say(passwordCheck, check.Pass, "the accounts of running nodes may read it (%d)", passed)
	}
}

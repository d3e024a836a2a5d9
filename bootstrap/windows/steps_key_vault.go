package windows

import (
	"cmp"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/download"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/plan"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/compat"
)

type keyVaultAction struct {
	Folder string `json:"folder"`
}

// keyVaultStep registers the plugin with Container Credential Guard, which starts it when a pod needs it.
func (n *node) keyVaultStep(p *plan.Plan, addon bootstrapv1.Addon) plan.Step {
	p.Needs("key-vault.ps1")
	download.Add(p, &n.Spec, download.KeyVaultPlugin(withoutV(cmp.Or(addon.Version, compat.KeyVaultPlugin))))
	return plan.Step{Name: "addon/" + string(addon.Name), When: plan.Once, Do: keyVaultAction{Folder: download.KeyVaultFolder}}
}

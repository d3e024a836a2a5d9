package download

import (
	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/layout"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/plan"
)

// KeyVaultFolder has the files that register the Key Vault plugin.
const KeyVaultFolder = layout.KubeFolder + `\ccg`

// KeyVaultPlugin is Microsoft's plugin for Container Credential Guard. It has no checksum file.
func KeyVaultPlugin(release string) plan.Artifact {
	a := plan.Artifact{
		Name: string(bootstrapv1.AddonKeyVault), Archive: true,
		URL: "https://packages.aks.azure.com/ccgakvplugin/v" + release + "/binaries/windows-gmsa-ccgakvplugin-v" + release + ".zip",
		// Its registration names this path.
		Install: []plan.InstalledFile{{From: "CCGAKVPlugin.dll", To: `C:\Windows\System32\CCGAKVPlugin.dll`}},
	}
	for _, name := range []string{"registerplugin.reg", "CCGEvents.man", "CCGAKVPluginEvents.man"} {
		a.Install = append(a.Install, plan.InstalledFile{From: name, To: KeyVaultFolder + `\` + name})
	}
	return a
}

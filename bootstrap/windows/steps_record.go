package windows

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

const (
	// hostFolder has an existing host's claim and record. The loader may empty capwFolder.
	hostFolder     = `C:\ProgramData\capw-host`
	containerdData = `C:\ProgramData\containerd`
	dockerData     = `C:\ProgramData\docker`
)

// nodeFolders are where a node's programs are, and where they write by themselves.
var nodeFolders = []string{
	kubeFolder, credentialFolder, kubeletRoot, cniBinFolder, cniConfigFolder, `C:\var\lib\cni`, `C:\var\log\pods`, `C:\var\log\containers`, `C:\usr\libexec\kubernetes`, `C:\run\cluster-api`,
}

// recordSteps name what a reset must undo and the plan does not show.
func (n *node) recordSteps(p *plan) []step {
	if !n.ExistingHost {
		return nil
	}
	p.needs("hns.ps1", "record.ps1")
	// A probe would run what is on the host already.
	for i := range p.Artifacts {
		p.Artifacts[i].Probe = nil
	}
	folders, layers := []string{containerdFolder, containerdData}, containerdData+`\root\io.containerd.snapshotter.v1.windows\snapshots`
	if n.usesDocker() {
		folders, layers = []string{`C:\Program Files\docker`, dockerData, `C:\var\lib\cri-dockerd`}, dockerData+`\windowsfilter`
	}
	// The network that holds the virtual switch goes last.
	networks := []string{}
	switch network := n.Spec.Network; network.Plugin {
	case bootstrapv1.NetworkFlannel:
		networks, folders = []string{fmt.Sprint("flannel.", network.VXLAN.VNI), "cbr0", "External"}, append(folders, `C:\run\flannel`)
	case bootstrapv1.NetworkCalico:
		networks, folders = []string{"Calico", "External"}, append(folders, `C:\var\lib\calico`, `C:\var\run\calico`, `C:\var\log\calico`)
	case bootstrapv1.NetworkOVNKubernetes:
		networks = []string{"OVNKubernetesHybridOverlayNetwork", "BaseOVNKubernetesHybridOverlayNetwork"}
	default:
	}
	return []step{{Name: "record", Action: "Record", When: once, With: with{
		"folder": hostFolder, "folders": append(append(folders, flannelFolder), nodeFolders...), "layers": []string{layers}, "networks": networks,
	}}}
}

// ValidateExistingHost refuses the settings that cannot work on a server that CAPW did not make.
func ValidateExistingHost(spec *bootstrapv1.WindowsBootstrapConfigSpec, path *field.Path) field.ErrorList {
	v := &validator{spec: spec}
	if spec.Platform != "" && spec.Platform != bootstrapv1.PlatformNone {
		v.invalid(path.Child("platform"), spec.Platform, "an existing host has the platform none; remove the field")
	}
	if spec.Format != "" && spec.Format != bootstrapv1.FormatPowerShell {
		v.invalid(path.Child("format"), spec.Format, "no launch agent runs on an existing host; remove the field")
	}
	if isEKS(spec) {
		v.invalid(path.Child("distribution"), bootstrapv1.DistributionEKS, "nodes of EKS join with Amazon's AMI; use a WindowsMachine")
	}
	if len(spec.SSH.AuthorizedKeys) > 0 {
		v.errs = append(v.errs, field.Forbidden(path.Child("ssh"), "it would replace the administrators' keys, with which the host is reached; remove the field"))
	}
	return v.errs
}

package machinekind

import (
	"cmp"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/validate"
)

var namedRelease = regexp.MustCompile(`(?i)(?:^MicrosoftWindowsServer:[^:]*:|^windows-)(2019|2022|2025)\b`)

// release is that of Windows Server on the machine. It is empty for an image of the user's own.
func (m Machine) release() string {
	name := m.text("image", "marketplace", "publisher") + "::" + m.text("image", "marketplace", "sku")
	switch cloud := string(m.Platform()); {
	case m.Kind == "AWSMachine" && m.text("ami", "id") == "":
		name = m.text("imageLookupBaseOS")
	case m.Kind != "WindowsMachine" || m.Platform() == bootstrapv1.PlatformVSphere || cloud == "":
	case m.hasSelector():
	case m.text(cloud, "image", "id")+m.text(cloud, "image", "urn") == "":
		return cmp.Or(m.text(cloud, "image", "release"), "2022")
	default:
		name = m.text(cloud, "image", "urn")
	}
	if match := namedRelease.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	return ""
}

func (m Machine) hasSelector() bool {
	selector, _, _ := unstructured.NestedFieldNoCopy(m.Spec, "aws", "image", "selector")
	return selector != nil
}

func (m Machine) checkImages(config *bootstrapv1.WindowsBootstrapConfigSpec, path *field.Path) field.ErrorList {
	if release := m.release(); release != "" {
		return validate.Images(config, release, path)
	}
	return nil
}

package windows

import (
	"encoding/base64"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/validate"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/compat"
)

const withDirectory = `domain: {name: corp.example, ou: 'OU=a\, (*),DC=corp,DC=example', directory: {url: "ldaps://dc1", secretRef: {name: admin}}}`

// isForTheDirectory is true of the fields that only the manager reads. make test-directory shows their effect.
func isForTheDirectory(path string) bool {
	return strings.HasPrefix(path, "domain.directory.") || path == "domain.onDelete"
}

func TestWithADirectoryANodeGetsOnlyItsOwnPassword(t *testing.T) {
	g := NewWithT(t)
	for _, row := range compat.Combinations {
		input := inputFor(g, row, withDirectory)
		g.Expect(input.Content).To(BeEmpty(), "the directory's Secret is no source")
		input.ComputerPassword = "marker"
		output, encoded := render(g, input), base64.StdEncoding.EncodeToString([]byte("marker"))
		g.Expect(string(output.Plan)).To(MatchRegexp(`(?s)"rename".*"domain".*"reboot".*"domain-password"`))
		files := unbundle(g, output.Payload)
		g.Expect(files["domain.json"]).To(ContainSubstring(encoded))
		delete(files, "domain.json")
		g.Expect(files).To(HaveEach(Not(Or(ContainSubstring(encoded), ContainSubstring("dc1")))))
	}
}

func TestANodeWithoutADomainOrPluginGetsNoneOfTheirScripts(t *testing.T) {
	g := NewWithT(t)
	for _, row := range compat.Combinations {
		g.Expect(string(render(g, inputFor(g, row, "time: {zone: UTC}")).Script)).NotTo(MatchRegexp("Add-Computer|nltest|CCG"))
	}
}

func TestTheKeyVaultPluginIsPinned(t *testing.T) {
	g := NewWithT(t)
	buildWith(t, "")
	input := downloading(g, "addons: [{name: ccg-azure-key-vault}]")
	input.Spec.Platform = "azure"
	g.Expect(planned(g, input)).To(ContainElement(And(HaveField("Name", "ccg-azure-key-vault"), HaveField("SHA256", HaveLen(64)))))
	input.Spec.Addons[0].Version = "1.1.4"
	g.Expect(Render(input)).Error().To(MatchError(ContainSubstring("pin its sha256")))
	input.Spec.Platform = "vsphere"
	g.Expect(Render(input)).Error().To(MatchError(ContainSubstring("needs an Azure VM")))
}

func TestWhatADomainCannotDoIsRefused(t *testing.T) {
	g := NewWithT(t)
	edit := func(old, now string) string { return strings.Replace(withDirectory, old, now, 1) }
	for change, want := range map[string]string{
		edit("ldaps", "ldap"):                                                   `directory.url.*ldaps://`,
		edit("dc1", "dc1/DC=corp"):                                              `directory.url.*only the host`,
		edit("dc1", "me:marker@dc1"):                                            `directory.url.*remove the user name`,
		edit(`a\,`, "a,"):                                                       `domain.ou.*before a comma`,
		edit("DC=corp", "DC=other"):                                             `domain.ou.*in the domain, such as OU=Nodes,DC=corp,DC=example`,
		edit("url:", "ca: {content: text}, url:"):                               `directory.ca.content.*PEM`,
		edit("ou:", "groups: [WebHosts], ou:"):                                  `domain.groups\[0\].*CN=WebHosts`,
		edit("ou:", "secretRef: {name: a}, ou:"):                                `domain.secretRef: Forbidden`,
		edit("ou:", "onDelete: Purge, ou:"):                                     `domain.onDelete: Unsupported`,
		withDirectory + "\nproxy: {http: 'http://a', secretRef: {name: admin}}": `proxy.secretRef.*to each node`,
		"domain: {name: a, onDelete: Keep, secretRef: {name: a}}":               `domain.onDelete: Forbidden`,
	} {
		_, errs := validate.Spec(parseSpec(g, change), "", field.NewPath("spec"))
		g.Expect(errs).To(ConsistOf(MatchError(And(MatchRegexp(want), Not(ContainSubstring("marker"))))), change)
	}

	input := inputFor(g, compat.Combinations[0], withDirectory)
	input.Spec.Platform, input.ExistingHost = "none", true
	g.Expect(Render(input)).Error().To(MatchError(MatchRegexp("domain.directory.*existing host")))
	input.ExistingHost, input.Controller = false, nil
	g.Expect(Render(input)).Error().To(MatchError(MatchRegexp("domain.directory.*no controller")))
}

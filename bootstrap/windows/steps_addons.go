package windows

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeletconfig "k8s.io/kubelet/config/v1"
	credentialproviderv1 "k8s.io/kubelet/pkg/apis/credentialprovider/v1"
	"sigs.k8s.io/yaml"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/download"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/layout"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/plan"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/compat"
)

// addonAction waits for Certificate, if it is set, and starts Service.
type addonAction struct {
	Service     plan.Service `json:"service"`
	Certificate string       `json:"certificate"`
}

func (n *node) addonSteps(p *plan.Plan) []plan.Step {
	steps := make([]plan.Step, 0, len(n.Spec.Addons))
	for _, addon := range n.Spec.Addons {
		if addon.Name == bootstrapv1.AddonKeyVault {
			steps = append(steps, n.keyVaultStep(p, addon))
			continue
		}
		p.Needs("services.ps1", "extras.ps1")
		name := string(addon.Name)
		s := plan.Step{Name: "addon/" + name, When: plan.EveryBoot, Logs: []string{p.Log(name)}}
		if log := s.Logs[0]; addon.Name == bootstrapv1.AddonCSIProxy {
			download.Add(p, &n.Spec, download.CSIProxy(withoutV(cmp.Or(addon.Version, compat.CSIProxy))))
			// Its CSI drivers' guides know the service by this name.
			s.Do = addonAction{Service: plan.Service{
				Name: "csiproxy", Log: log, Command: plan.CommandLine(layout.CSIProxyExe, "-windows-service", "-log_file="+log, "-logtostderr=false"),
			}}
		} else {
			download.Add(p, &n.Spec, download.Exporter(withoutV(cmp.Or(addon.Version, compat.WindowsExporter))))
			p.AllowInbound(name, "TCP", "9182")
			certificate, key := n.servingCertificate()
			s.Files = []plan.File{
				{Path: layout.ExporterClientCA, Template: string(settings.CertificatesOnly([]byte(cmp.Or(addon.ClientCA, string(n.CACert)))))},
				p.Encode(layout.ExporterConfig, yaml.Marshal, plan.Table{"tls_server_config": plan.Table{
					"cert_file": certificate, "key_file": key, "client_auth_type": "RequireAndVerifyClientCert", "client_ca_file": layout.ExporterClientCA,
				}}),
			}
			s.Do = addonAction{Certificate: certificate, Service: plan.Service{Name: "windows_exporter", Log: log, Command: plan.CommandLine(layout.ExporterExe,
				"--collectors.enabled=container,cpu,logical_disk,memory,net,os,service,system", "--web.config.file="+layout.ExporterConfig, "--log.file="+log)}}
		}
		s.Undo.Services = []string{s.Do.(addonAction).Service.Name}
		steps = append(steps, s)
	}
	return steps
}

// servingCertificate is the kubelet's, which the exporter reads anew for each connection.
func (n *node) servingCertificate() (certificate, key string) {
	// Validation has seen that it decodes.
	config, _ := n.mergedKubeletConfig()
	if path, given := config["tlsCertFile"].(string); given {
		key, _ = config["tlsPrivateKeyFile"].(string)
		return path, key
	}
	if settings.IsEKS(&n.Spec) || config["serverTLSBootstrap"] == true {
		const both = layout.CertificateFolder + `\kubelet-server-current.pem`
		return both, both
	}
	return layout.CertificateFolder + `\kubelet.crt`, layout.CertificateFolder + `\kubelet.key`
}

// credentialProviders returns the kubelet's arguments and files for them.
func (n *node) credentialProviders(p *plan.Plan) (arguments []string, files []plan.File) {
	config := &kubeletconfig.CredentialProviderConfig{TypeMeta: metav1.TypeMeta{APIVersion: kubeletconfig.SchemeGroupVersion.String(), Kind: "CredentialProviderConfig"}}
	for _, name := range n.Spec.Kubelet.CredentialProviders {
		provider := kubeletconfig.CredentialProvider{
			Name: string(name) + "-credential-provider.exe", APIVersion: credentialproviderv1.SchemeGroupVersion.String(),
			DefaultCacheDuration: &metav1.Duration{Duration: 10 * time.Minute},
		}
		if path := layout.CredentialProviderFolder + `\` + provider.Name; name == bootstrapv1.CredentialProviderECR {
			download.Add(p, &n.Spec, download.ECRProvider(path))
			provider.MatchImages = []string{"*.dkr.ecr.*.amazonaws.com", "*.dkr.ecr.*.amazonaws.com.cn", "*.dkr.ecr-fips.*.amazonaws.com"}
		} else {
			download.Add(p, &n.Spec, download.ACRProvider(path))
			provider.MatchImages, provider.Args = []string{"*.azurecr.io", "*.azurecr.cn", "*.azurecr.us"}, []string{layout.AzureConfig}
			if !slices.ContainsFunc(n.Spec.Files, func(f bootstrapv1.File) bool {
				return layout.PathsClash(layout.Backslashed(f.Path), layout.AzureConfig)
			}) {
				files = append(files, p.Encode(layout.AzureConfig, plan.IndentedJSON, plan.Table{"cloud": "AzurePublicCloud", "useManagedIdentityExtension": true}))
			}
		}
		config.Providers = append(config.Providers, provider)
	}
	if len(config.Providers) == 0 {
		return nil, nil
	}
	return []string{"--image-credential-provider-bin-dir=" + layout.CredentialProviderFolder, "--image-credential-provider-config=" + layout.CredentialProviderConfig},
		append(files, p.Encode(layout.CredentialProviderConfig, plan.SparseYAML, config))
}

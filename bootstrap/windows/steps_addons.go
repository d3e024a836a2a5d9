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
	"github.com/capw-project/cluster-api-provider-windows/internal/compat"
)

func (n *node) addonSteps(p *plan) []step {
	steps := make([]step, 0, len(n.Spec.Addons))
	for _, addon := range n.Spec.Addons {
		p.needs("services.ps1", "extras.ps1")
		name := string(addon.Name)
		s := step{Name: "addon/" + name, Action: "Addon", When: everyBoot, Logs: []string{p.log(name)}}
		if log := s.Logs[0]; addon.Name == bootstrapv1.AddonCSIProxy {
			n.download(p, csiProxyArtifact(withoutV(cmp.Or(addon.Version, compat.CSIProxy))))
			// Its CSI drivers' guides know the service by this name.
			s.With = with{"certificate": "", "service": service{
				Name: "csiproxy", Log: log, Command: commandLine(csiProxyExe, "-windows-service", "-log_file="+log, "-logtostderr=false"),
			}}
		} else {
			n.download(p, exporterArtifact(withoutV(cmp.Or(addon.Version, compat.WindowsExporter))))
			p.allowInbound(name, "TCP", "9182")
			certificate, key := n.servingCertificate()
			s.Files = []file{
				{Path: exporterClientCA, Template: string(certificatesOnly([]byte(cmp.Or(addon.ClientCA, string(n.CACert)))))},
				p.encode(exporterConfig, yaml.Marshal, table{"tls_server_config": table{
					"cert_file": certificate, "key_file": key, "client_auth_type": "RequireAndVerifyClientCert", "client_ca_file": exporterClientCA,
				}}),
			}
			s.With = with{"certificate": certificate, "service": service{Name: "windows_exporter", Log: log, Command: commandLine(exporterExe,
				"--collectors.enabled=container,cpu,logical_disk,memory,net,os,service,system", "--web.config.file="+exporterConfig, "--log.file="+log)}}
		}
		steps = append(steps, s)
	}
	return steps
}

// servingCertificate is the kubelet's, which the exporter reads anew for each connection.
func (n *node) servingCertificate() (certificate, key string) {
	// Validate has seen that it decodes.
	config, _ := n.mergedKubeletConfig()
	if path, given := config["tlsCertFile"].(string); given {
		key, _ = config["tlsPrivateKeyFile"].(string)
		return path, key
	}
	if isEKS(&n.Spec) || config["serverTLSBootstrap"] == true {
		const both = certificateFolder + `\kubelet-server-current.pem`
		return both, both
	}
	return certificateFolder + `\kubelet.crt`, certificateFolder + `\kubelet.key`
}

// credentialProviders returns the kubelet's arguments and files for them.
func (n *node) credentialProviders(p *plan) (arguments []string, files []file) {
	config := &kubeletconfig.CredentialProviderConfig{TypeMeta: metav1.TypeMeta{APIVersion: kubeletconfig.SchemeGroupVersion.String(), Kind: "CredentialProviderConfig"}}
	for _, name := range n.Spec.Kubelet.CredentialProviders {
		provider := kubeletconfig.CredentialProvider{
			Name: string(name) + "-credential-provider.exe", APIVersion: credentialproviderv1.SchemeGroupVersion.String(),
			DefaultCacheDuration: &metav1.Duration{Duration: 10 * time.Minute},
		}
		if path := credentialProviderFolder + `\` + provider.Name; name == bootstrapv1.CredentialProviderECR {
			n.download(p, ecrArtifact(path))
			provider.MatchImages = []string{"*.dkr.ecr.*.amazonaws.com", "*.dkr.ecr.*.amazonaws.com.cn", "*.dkr.ecr-fips.*.amazonaws.com"}
		} else {
			n.download(p, acrArtifact(path))
			provider.MatchImages, provider.Args = []string{"*.azurecr.io", "*.azurecr.cn", "*.azurecr.us"}, []string{azureConfig}
			if !slices.ContainsFunc(n.Spec.Files, func(f bootstrapv1.File) bool { return pathsClash(backslashed(f.Path), azureConfig) }) {
				files = append(files, p.encode(azureConfig, indentedJSON, table{"cloud": "AzurePublicCloud", "useManagedIdentityExtension": true}))
			}
		}
		config.Providers = append(config.Providers, provider)
	}
	if len(config.Providers) == 0 {
		return nil, nil
	}
	return []string{"--image-credential-provider-bin-dir=" + credentialProviderFolder, "--image-credential-provider-config=" + credentialProviderConfig},
		append(files, p.encode(credentialProviderConfig, sparseYAML, config))
}

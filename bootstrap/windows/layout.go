package windows

// Where things are on a node. Programs are where image-builder puts them, so that its images can be reused.
const (
	capwFolder     = `C:\ProgramData\capw`
	tokenFile      = capwFolder + `\token`
	downloadFolder = capwFolder + `\downloads`
	hookFolder     = capwFolder + `\hooks`
	successMarker  = `C:\run\cluster-api\bootstrap-success.complete`

	kubeFolder       = `C:\k`
	kubeletExe       = kubeFolder + `\kubelet.exe`
	kubeProxyExe     = kubeFolder + `\kube-proxy.exe`
	logRunnerExe     = kubeFolder + `\kube-log-runner.exe`
	flanneldExe      = kubeFolder + `\flanneld.exe`
	kubectlExe       = kubeFolder + `\kubectl.exe`
	criDockerdExe    = kubeFolder + `\cri-dockerd.exe`
	hybridOverlayExe = kubeFolder + `\` + hybridOverlay + ".exe"
	csiProxyExe      = kubeFolder + `\csi-proxy.exe`
	exporterExe      = kubeFolder + `\windows_exporter.exe`
	exporterConfig   = kubeFolder + `\windows-exporter-web.yaml`
	exporterClientCA = kubeFolder + `\windows-exporter-client-ca.crt`
	clusterFacts     = kubeFolder + `\cluster.json`
	azureConfig      = kubeFolder + `\azure.json`
	kubeletConfig    = kubeFolder + `\kubelet-config.yaml`
	proxyConfig      = kubeFolder + `\kube-proxy-config.yaml`

	credentialFolder    = `C:\etc\kubernetes`
	clusterCAFile       = credentialFolder + `\pki\ca.crt`
	bootstrapKubeconfig = credentialFolder + `\bootstrap-kubelet.conf`
	kubeletKubeconfig   = credentialFolder + `\kubelet.conf`
	kubeletClientCAFile = credentialFolder + `\pki\kubelet-client-ca.crt`
	kubeletRoot         = `C:\var\lib\kubelet`
	certificateFolder   = kubeletRoot + `\pki`
	authorizedKeys      = `C:\ProgramData\ssh\administrators_authorized_keys`

	credentialProviderFolder = kubeFolder + `\credential-providers`
	credentialProviderConfig = kubeFolder + `\credential-providers.yaml`

	containerdFolder = `C:\Program Files\containerd`
	containerdExe    = containerdFolder + `\containerd.exe`
	ctrExe           = containerdFolder + `\ctr.exe`
	crictlExe        = containerdFolder + `\crictl.exe`
	containerdConfig = containerdFolder + `\config.toml`
	registryFolder   = containerdFolder + `\certs.d`

	dockerdExe   = `C:\Program Files\docker\dockerd.exe`
	dockerExe    = `C:\Program Files\docker\docker.exe`
	dockerConfig = `C:\ProgramData\docker\config\daemon.json`
	dockerLogins = kubeletRoot + `\config.json`

	eksFolder = `C:\Program Files\Amazon\EKS`

	cniBinFolder      = `C:\opt\cni\bin`
	cniConfigFolder   = `C:\etc\cni\net.d`
	cniConfig         = cniConfigFolder + `\10-capw.conf`
	flannelFolder     = `C:\etc\kube-flannel`
	flannelConfig     = flannelFolder + `\net-conf.json`
	flannelSubnetFile = `C:\run\flannel\subnet.env`
)

const hybridOverlay = "hybrid-overlay-node"

// Slots stand for values known only on the node. The script fills them in templates and command lines that are ours.
const (
	slotNodeName   = "{{nodeName}}"
	slotNodeIP     = "{{nodeIP}}"
	slotProviderID = "{{providerID}}"
	slotPodSubnet  = "{{podSubnet}}"
	slotSourceVIP  = "{{sourceVIP}}"
	slotFirstPodIP = "{{firstPodIP}}"
)

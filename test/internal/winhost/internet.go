package winhost

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync"
	"testing/fstest"
)

// Internet serves simulated programs at the addresses, and in the layouts, at which their makers publish them.
type Internet struct {
	world *World

	mu    sync.Mutex
	files map[string][]byte

	// standIns has the real hash for that of each stand-in of realHashes.
	standIns     map[[sha256.Size]byte]string
	findStandIns sync.Once
}

// NewInternet is for a test without hosts. Its programs cannot be run.
func NewInternet() *Internet { return &Internet{world: &World{}, files: map[string][]byte{}} }

// ServeHTTP answers as a mirror does, which has each file under its publisher's host and path.
func (i *Internet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	content, err := i.Get("https:/" + r.URL.Path)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	_, _ = w.Write(content)
}

// release is one kind of published file.
type release struct {
	// address captures the version.
	address string
	// checksum is the suffix of the checksum file, if there is one. bareChecksum is true if it lacks the file's name.
	checksum     string
	bareChecksum bool
	// members are the programs in an archive. Without any, the file itself is the program.
	members []string
}

var releases = []release{
	{address: `https://dl\.k8s\.io/release/(v1\.\d+\.\d+)/bin/windows/amd64/(?:kubelet|kube-proxy|kube-log-runner|kubectl)\.exe`, checksum: ".sha256", bareChecksum: true},
	{
		address: `https://github\.com/containerd/containerd/releases/download/(v[\d.]+)/containerd-[\d.]+-windows-amd64\.tar\.gz`, checksum: ".sha256sum",
		members: []string{"bin/containerd.exe", "bin/containerd-shim-runhcs-v1.exe", "bin/containerd-stress.exe", "bin/ctr.exe"},
	},
	{
		address: `https://github\.com/containernetworking/plugins/releases/download/(v[\d.]+)/cni-plugins-windows-amd64-v[\d.]+\.tgz`, checksum: ".sha256",
		members: []string{"./host-local.exe", "./win-bridge.exe", "./win-overlay.exe"},
	},
	{address: `https://github\.com/kubernetes-sigs/cri-tools/releases/download/(v[\d.]+)/crictl-v[\d.]+-windows-amd64\.tar\.gz`, checksum: ".sha256", bareChecksum: true, members: []string{"crictl.exe"}},
	{address: `https://github\.com/flannel-io/flannel/releases/download/(v[\d.]+)/flanneld\.exe`},
	{address: `https://download\.docker\.com/win/static/stable/x86_64/docker-([\d.]+)\.zip`, members: []string{"docker/docker.exe", "docker/dockerd.exe"}},
	{address: `https://github\.com/Mirantis/cri-dockerd/releases/download/v([\d.]+)/cri-dockerd-[\d.]+\.win\.amd64\.zip`, members: []string{"cri-dockerd/cri-dockerd.exe"}},
	{address: `https://packages\.aks\.azure\.com/csi-proxy/(v[\d.]+)/binaries/csi-proxy-v[\d.]+\.tar\.gz`, members: []string{"bin/csi-proxy.exe"}},
	{
		address: `https://packages\.aks\.azure\.com/cloud-provider-azure/(v[\d.]+)/binaries/azure-acr-credential-provider-windows-amd64-v[\d.]+\.tar\.gz`,
		members: []string{"azure-acr-credential-provider.exe"},
	},
	{
		address: `https://packages\.aks\.azure\.com/ccgakvplugin/(v[\d.]+)/binaries/windows-gmsa-ccgakvplugin-v[\d.]+\.zip`,
		members: []string{"CCGAKVPlugin.dll", "registerplugin.reg", "CCGEvents.man", "CCGAKVPluginEvents.man"},
	},
	{address: `https://artifacts\.k8s\.io/binaries/cloud-provider-aws/(v[\d.]+)/windows/amd64/ecr-credential-provider-windows-amd64`, checksum: ".sha256", bareChecksum: true},
	{address: `https://github\.com/prometheus-community/windows_exporter/releases/download/v([\d.]+)/windows_exporter-[\d.]+-amd64\.exe`},
}

// Mirror has a copy of every published file, under its host and path.
const Mirror = "https://mirror.corp.example/files"

var (
	exporterChecksums = regexp.MustCompile(`^(https://github\.com/prometheus-community/windows_exporter/releases/download/v([\d.]+)/)sha256sums\.txt$`)
	githubRelease     = regexp.MustCompile(`^https://api\.github\.com/repos/(flannel-io/flannel|Mirantis/cri-dockerd)/releases/tags/v([\d.]+)$`)
	programName       = regexp.MustCompile(`(-[\d.]+-amd64)?\.exe$`)
)

// Serve adds a file, or replaces a published one.
func (i *Internet) Serve(url string, content []byte) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.files[url] = content
}

// Get returns a file, or an error as curl would word it.
func (i *Internet) Get(url string) ([]byte, error) {
	i.mu.Lock()
	content, served := i.files[url]
	i.mu.Unlock()
	if served {
		return content, nil
	}
	if path, isMirrored := strings.CutPrefix(url, Mirror+"/"); isMirrored {
		return i.Get("https://" + path)
	}
	if match := exporterChecksums.FindStringSubmatch(url); match != nil {
		name := "windows_exporter-" + match[2] + "-amd64"
		content, err := i.Get(match[1] + name + ".exe")
		return fmt.Appendf(nil, "%x  %s.msi\n%x  %[2]s.exe\n", sha256.Sum256(nil), name, sha256.Sum256(content)), err
	}
	if match := githubRelease.FindStringSubmatch(url); match != nil {
		return i.describeRelease(match[1], match[2])
	}
	return i.published(url)
}

// describeRelease has the members of GitHub's answer that tell assets apart, in GitHub's order.
func (i *Internet) describeRelease(repository, version string) ([]byte, error) {
	folder, name := "https://github.com/"+repository+"/releases/download/v"+version+"/", "flanneld.exe"
	if path.Base(repository) == "cri-dockerd" {
		name = "cri-dockerd-" + version + ".win.amd64.zip"
	}
	asset := func(name string, content []byte) string {
		return fmt.Sprintf("{\n \"name\": %q,\n \"uploader\": {\"login\": \"bot\"},\n \"size\": %d,\n \"digest\": \"sha256:%x\",\n \"browser_download_url\": %q\n}",
			name, len(content), sha256.Sum256(content), folder+name)
	}
	// The digest stays that of the upload, whatever is served in its place.
	content, err := i.published(folder + name)
	return fmt.Appendf(nil, `{"name": "v%s", "assets": [%s, %s, %s]}`, version, asset("linux-"+name, nil), asset(name, content), asset(name+".sig", nil)), err
}

// published is a file as its maker uploaded it.
func (i *Internet) published(url string) ([]byte, error) {
	for _, r := range releases {
		address, isChecksum := url, false
		if r.checksum != "" {
			address, isChecksum = strings.CutSuffix(url, r.checksum)
		}
		match := regexp.MustCompile("^" + r.address + "$").FindStringSubmatch(address)
		if match == nil {
			continue
		}
		content, err := i.build(r, address, match[1])
		switch {
		case !isChecksum:
			return content, err
		case r.bareChecksum:
			return []byte(i.hash(content)), err
		default:
			return fmt.Appendf(nil, "%s  %s\n", i.hash(content), path.Base(address)), err
		}
	}
	return nil, errors.New("(22) The requested URL returned error: 404")
}

func (i *Internet) build(r release, address, version string) ([]byte, error) {
	executable := func(name string) []byte {
		if name == "registerplugin.reg" {
			return []byte(keyVaultRegistration)
		}
		return i.world.Executable(programName.ReplaceAllString(path.Base(name), ""), version)
	}
	if len(r.members) == 0 {
		return executable(address), nil
	}
	var archive bytes.Buffer
	if strings.HasSuffix(address, ".zip") {
		files := fstest.MapFS{}
		for _, name := range r.members {
			files[name] = &fstest.MapFile{Data: executable(name)}
		}
		writer := zip.NewWriter(&archive)
		err := errors.Join(writer.AddFS(files), writer.Close())
		return archive.Bytes(), err
	}
	compressor := gzip.NewWriter(&archive)
	writer := tar.NewWriter(compressor)
	var errs []error
	for _, name := range r.members {
		content := executable(name)
		errs = append(errs, writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		_, err := writer.Write(content)
		errs = append(errs, err)
	}
	err := errors.Join(append(errs, writer.Close(), compressor.Close())...)
	return archive.Bytes(), err
}

//go:build upgrade

package upgrade

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	. "github.com/onsi/gomega"
	"golang.org/x/crypto/ssh"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/armsim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/ec2sim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/vcenter"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/winhost"
)

const infraID, stateFile = "single", "windows-node-installer.json"

// single is the arguments of capw for a VM that is in no pool, but for --dir.
type single struct {
	folder          string
	create, destroy []string
}

// prepareSingle makes what a cloud and its user need before capw create.
func (i *installation) prepareSingle(cloud string) single {
	for _, prefix := range []string{infraID, "winworker"} {
		i.PrepareHosts(prefix, func(host *winhost.Host) { host.RunInstead(func(ctx context.Context) { <-ctx.Done() }) })
	}
	credentials := map[string]string{}
	for key, value := range i.Clouds[cloud].Credentials() {
		credentials[key] = string(value)
	}
	file := must(json.Marshal(credentials))
	var login, described []string
	switch simulator := i.Clouds[cloud].(type) {
	case *ec2sim.EC2:
		key := must(rsa.GenerateKey(rand.Reader, 2048))
		must(simulator.AddOpenShiftNetwork(i.t.Context(), infraID))
		must(simulator.Client.ImportKeyPair(i.t.Context(), &ec2.ImportKeyPairInput{KeyName: new(infraID), PublicKeyMaterial: ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(&key.PublicKey)))}))
		file = fmt.Appendf(nil, "[default]\naws_access_key_id=%s\naws_secret_access_key=%s\n", credentials["AccessKeyID"], credentials["SecretAccessKey"])
		login = []string{"--aws-endpoint", simulator.Endpoint, "--region", ec2sim.Region}
		described = []string{"--ssh-key", infraID, "--private-key", i.write("key", pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, "")))), "--allow-from", "203.0.113.7"}
	case *armsim.ARM:
		simulator.AddOpenShiftNetwork()
		login = []string{"--azure-endpoint", simulator.Endpoint, "--subscriptionID", armsim.Subscription, "--resource-group", armsim.Group}
		described = []string{"--allow-from", "203.0.113.7"}
	default:
		login, described = []string{"--server", i.VCenter.Server, "--thumbprint", i.VCenter.Thumbprint}, []string{"--image-id", vcenter.Template}
	}
	login = append(login, "--kubeconfig", i.Workload.Kubeconfig, "--infra-id", infraID, "--credentials", i.write(cloud+".credentials", file), "--timeout=4m")
	s := single{filepath.Join(i.home, cloud), slices.Concat([]string{cloud, "create"}, login, described), slices.Concat([]string{cloud, "destroy", "--settle-time=0s"}, login)}
	i.Expect(os.Mkdir(s.folder, 0o700)).To(Succeed())
	return s
}

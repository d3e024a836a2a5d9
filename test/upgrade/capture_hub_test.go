//go:build upgrade

package upgrade

import (
	"fmt"
	"net/http"
	"os"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/hubtest"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/process"
	"github.com/capw-project/cluster-api-provider-windows/test/released"
)

// hub fills the released hub's store, and keeps it with the answers that this hub gives from it after a restart offline.
func (c *capture) hub() {
	ctx := c.t.Context()
	node := must(hubtest.NewNode(ctx, c.Workload, c.t.TempDir(), "till"))
	defer node.Stop()
	c.Expect(os.WriteFile(node.ConfigFile, must(yaml.Marshal(node.Config)), 0o600)).To(Succeed())
	start := func(online bool) *http.Client {
		node.Process = must(process.StartLogged(node.Log, nil, must(c.Program("capw-hub")), "serve", "--config="+node.ConfigFile))
		c.Eventually(node.Online).WithArguments(ctx).Should(Equal(online))
		return must(rest.HTTPClientFor(node.Access()))
	}
	stop := func() {
		node.Process.Signal(os.Interrupt)
		c.Expect(node.Process.ExitCode()).To(BeZero())
	}
	c.Expect(c.Workload.ApplyYAML(ctx, `# What runs on the node.
{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: till}, stringData: {password: not a real one}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: prices, namespace: till}, data: {tea: "2"}}
---
{apiVersion: v1, kind: Pod, metadata: {name: till, namespace: till}, spec: {nodeName: till, containers: [{name: till, image: till}], volumes: [
  {name: a, secret: {secretName: login}}, {name: b, configMap: {name: prices}}, {name: c, configMap: {name: absent, optional: true}}]}}`)).To(Succeed())
	pod := c.inWorkload("get", "pod", "till", "-n", "till", "-o", "jsonpath={.metadata.uid}")

	get := func(path, accept string, status int) *released.Exchange {
		return &released.Exchange{Method: http.MethodGet, Path: path, Accept: accept, Answer: released.Answer{Status: status}}
	}
	const plain, binary = runtime.ContentTypeJSON, runtime.ContentTypeProtobuf
	exchanges := []*released.Exchange{
		get("/version", plain, http.StatusOK),
		get("/api/v1/nodes/till", binary, http.StatusOK),
		get("/api/v1/pods?fieldSelector=spec.nodeName%3Dtill", binary, http.StatusOK),
		get("/api/v1/services?labelSelector=component%3Dapiserver", plain, http.StatusOK),
		get("/api/v1/namespaces/till/secrets?fieldSelector=metadata.name%3Dlogin", binary, http.StatusOK),
		get("/api/v1/namespaces/till/secrets/login", binary, http.StatusOK),
		get("/api/v1/namespaces/till/configmaps/prices", plain, http.StatusOK),
		get("/api/v1/namespaces/till/configmaps/absent", plain, http.StatusNotFound),
		{
			Method: http.MethodPost, Path: "/api/v1/namespaces/till/serviceaccounts/default/token", Accept: plain, Answer: released.Answer{Status: http.StatusCreated},
			Body: fmt.Sprintf(`{"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "till", "uid": %q}}}`, pod),
		},
	}
	ask := func(client *http.Client) {
		for _, exchange := range exchanges {
			status := exchange.Answer.Status
			c.Eventually(func() (_ int, err error) {
				exchange.Answer, err = exchange.Ask(ctx, client, node.Config.URL())
				return exchange.Answer.Status, err
			}).Should(Equal(status), exchange.Path)
		}
	}
	ask(start(true))
	token := exchanges[len(exchanges)-1].Answer
	stop()
	node.Link.Cut()
	ask(start(false))
	c.Expect(exchanges[len(exchanges)-1].Answer).To(Equal(token), "the token is the stored one")
	stop()

	c.keepFolder("hub/state", node.Config.StateFolder)
	c.keepYAML("hub/exchanges.yaml", exchanges)
	c.samples["hub/cluster.crt"] = c.Workload.CA.Cert
	c.inWorkload("delete", "pod/till", "node/till", "-n", "till", "--force")
}

package faults

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/kube"
)

// The places that a run's manager talks to, each through a proxy of the run's own.
const (
	management = "management"
	workloadAt = "workload"
	cloudAt    = "cloud"
)

// call is a request on its way through a proxy.
type call struct {
	*http.Request

	to   string
	body []byte
	// kind names what is asked for, without the names of objects.
	kind string
	// isWrite is true only of the manager's.
	isWrite, isManagers bool
}

// hook stands in a call's way. It may pass the call on, and may change or withhold the answer.
type hook func(c *call, next func(*call) (*http.Response, error)) (*http.Response, error)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

var quiet = log.New(io.Discard, "", 0)

// newProxy returns a server that has yet to be started. An error from a hook or from send drops the connection.
func (r *run) newProxy(to, target string, describe func(*call), send func(*call) (*http.Response, error)) *httptest.Server {
	address := must(url.Parse(target))(r.t)
	server := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		// The Host header stays, because AWS signs it.
		Rewrite:       func(p *httputil.ProxyRequest) { p.Out.URL.Scheme, p.Out.URL.Host = address.Scheme, address.Host },
		FlushInterval: -1, ErrorLog: quiet,
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		Transport: roundTripper(func(request *http.Request) (_ *http.Response, err error) {
			c := &call{Request: request, to: to}
			if request.Body != nil {
				if c.body, err = io.ReadAll(request.Body); err != nil {
					return nil, err
				}
				request.Body = io.NopCloser(bytes.NewReader(c.body))
			}
			describe(c)
			next := send
			for _, h := range slices.Backward(r.hooks) {
				inner := next
				next = func(c *call) (*http.Response, error) { return h(c, inner) }
			}
			return next(c)
		}),
	})
	server.Config.ErrorLog = quiet
	r.t.Cleanup(func() { server.CloseClientConnections(); _ = server.Config.Close() })
	return server
}

// proxyCluster ends TLS with the cluster's own CA. A client with a certificate is impersonated.
func (r *run) proxyCluster(to string, cluster *kube.Cluster) string {
	asAdmin, asIs := must(rest.TransportFor(cluster.Config))(r.t), must(rest.TransportFor(rest.AnonymousClientConfig(cluster.Config)))(r.t)
	server := r.newProxy(to, cluster.Config.Host, describeAPICall, func(c *call) (*http.Response, error) {
		if len(c.TLS.PeerCertificates) == 0 {
			return asIs.RoundTrip(c.Request)
		}
		subject := c.TLS.PeerCertificates[0].Subject
		c.Header["Impersonate-User"], c.Header["Impersonate-Group"] = []string{subject.CommonName}, subject.Organization
		return asAdmin.RoundTrip(c.Request)
	})
	pair := must(cluster.CA.Issue("proxy"))(r.t)
	server.EnableHTTP2, server.TLS = true, &tls.Config{
		Certificates: []tls.Certificate{must(tls.X509KeyPair(pair.Cert, pair.Key))(r.t)}, MinVersion: tls.VersionTLS12,
		ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: must(cert.NewPoolFromBytes(cluster.CA.Cert))(r.t), NextProtos: []string{"h2", "http/1.1"},
	}
	server.StartTLS()
	return server.URL
}

var apiPath = regexp.MustCompile(`^/apis?(?:/[^/]+)?/v\d\w*(?:/namespaces/[^/]+)?/([^/]+)(?:/[^/]+(/.+)?)?$`)

// sweepersRecord is in the name of one.
const sweepersRecord = "capw-remains"

// purposes tells apart the writes to one resource: a Machine has two bindings, and asks for two kinds of certificate.
var purposes = regexp.MustCompile(`:proxy|kubelet-serving|` + sweepersRecord)

func describeAPICall(c *call) {
	c.kind, c.isManagers = c.Method+" "+apiPath.ReplaceAllString(c.URL.Path, "$1$2"), strings.HasPrefix(c.UserAgent(), "capw-")
	c.isWrite = c.isManagers && c.Method != http.MethodGet && !strings.HasSuffix(c.kind, " leases") && !strings.HasSuffix(c.kind, " events") && !strings.HasSuffix(c.kind, "reviews")
	// One object is patched for several purposes, which the fields tell apart.
	var patch map[string]map[string]json.RawMessage
	if c.Method == http.MethodPatch && !strings.HasSuffix(c.kind, "/status") && json.Unmarshal(c.body, &patch) == nil {
		fields := sets.New[string]()
		for _, part := range patch {
			fields.Insert(slices.Collect(maps.Keys(part))...)
		}
		c.kind += fmt.Sprint(" ", sets.List(fields.Delete("resourceVersion")))
	}
	if c.isWrite && c.Method != http.MethodPatch {
		if purpose := purposes.Find(append([]byte(c.URL.Path), c.body...)); purpose != nil {
			c.kind += " for " + string(purpose)
		}
	}
}

// deliver carries a call out even if its sender leaves, and reads the whole answer.
func deliver(c *call, next func(*call) (*http.Response, error)) (*http.Response, error) {
	c.Request = c.WithContext(context.WithoutCancel(c.Context()))
	c.Header.Del("Accept-Encoding")
	response, err := next(c)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	answered := answer(response.StatusCode, body)
	answered.Header = response.Header
	answered.Header.Del("Content-Length")
	return answered, err
}

func answer(status int, body []byte) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(body)), ContentLength: -1}
}

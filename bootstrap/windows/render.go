// Package windows turns a WindowsBootstrapConfig into user data. It is a pure function: no clients, clock or
// randomness, so the same input always gives the same bytes.
package windows

import (
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/download"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/envelope"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/plan"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/validate"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/advice"
)

func (c *ControllerObjects) path(resource, name string) string {
	return path.Join("/api/v1/namespaces", c.Namespace, resource, name)
}

// Input is all that Render needs.
type Input struct {
	// Spec must state the platform, the network and the cluster's facts; Render discovers nothing.
	Spec bootstrapv1.WindowsBootstrapConfigSpec
	// MachineName gives the node its name, except where the cloud dictates one.
	MachineName string
	// Pool and FailureDomain are the Machine's, if it has them. They become labels of the Node.
	Pool, FailureDomain string
	// KubernetesVersion is the kubelet's version, such as v1.34.3.
	KubernetesVersion string
	// CACert is the cluster's CA bundle, in PEM.
	CACert []byte
	// Token is the bearer token with which the kubelet asks for its first certificate.
	Token string
	// Content holds the data of every source that Spec refers to.
	Content map[bootstrapv1.ContentSource][]byte
	// ComputerPassword is that of the account which was made in the spec's directory.
	ComputerPassword string

	// Controller is set when a controller watches over the node. The node then reports, registers with startup taints,
	// asks for a serving certificate, and fetches its payload from the cluster if it cannot be inline.
	Controller *ControllerObjects
	// PayloadURL is where the caller will host the payload. With it the payload is never inline.
	PayloadURL string
	// ExistingHost is set for a server that outlives its node. It keeps its name, and records what a reset must undo.
	ExistingHost bool
	// ProviderID is the node's on the platform none, where no cloud tells it.
	ProviderID string
	// Networks are those of a WindowsMachine on vSphere.
	Networks []infrav1.VSphereNetwork
	// Extension may be nil.
	Extension Extension
	// Preview is for data that no node gets, since a manager will make its own. A hash that only this program lacks is
	// then no reason to refuse.
	Preview bool
}

// ControllerObjects names a node's objects in the workload cluster.
type ControllerObjects struct {
	Namespace string
	// ReportConfigMap receives the node's reports under the key "report".
	ReportConfigMap string
	// PayloadSecret must hold Output.Payload under the key "payload".
	PayloadSecret string
}

// Output is rendered bootstrap data.
type Output struct {
	// UserData is ASCII, and holds the token.
	UserData []byte
	// Format is the envelope of UserData.
	Format bootstrapv1.Format
	// Payload is what the node will fetch, or nil if it is inside UserData.
	Payload []byte

	// Script and Plan are the payload's two parts in readable form. The node gets them without comments or indentation.
	Script, Plan []byte
	// Files maps each Windows path that the node will write to its content. Values known only on the node show as
	// {{slots}}.
	Files map[string][]byte
	// AllOverridden says that there are downloads, and that each comes from an override's URL.
	AllOverridden bool
	// Warnings are those of the rules.
	Warnings advice.Warnings
}

func (n *node) wrap(p *plan.Plan) (*Output, error) {
	e := &envelope.Envelope{Spec: &n.Spec, CACert: n.CACert, Token: n.Token, Environment: n.proxyEnvironment(), PayloadURL: n.PayloadURL}
	if c := n.Controller; c != nil {
		e.ReportPath, e.SecretPath = c.path("configmaps", c.ReportConfigMap), c.path("secrets", c.PayloadSecret)
	}
	data, err := e.Wrap(p)
	if err != nil {
		return nil, err
	}
	output := &Output{UserData: data.UserData, Format: n.Spec.Format, Payload: data.Payload, Script: data.Script, Files: map[string][]byte{}}
	output.AllOverridden = len(p.Artifacts) > 0 && !slices.ContainsFunc(p.Artifacts, func(a plan.Artifact) bool { return !a.IsElsewhere })
	for _, f := range p.Files() {
		output.Files[f.Path] = f.Content()
	}
	output.Plan, err = plan.IndentedJSON(p)
	return output, err
}

// Render makes the bootstrap data for one node. For bad input the error is an apimachinery Aggregate of *field.Error,
// a *envelope.PayloadError, or the Extension's.
func Render(input Input) (*Output, error) {
	warnings, errs := validate.Spec(&input.Spec, input.KubernetesVersion, field.NewPath("spec"))
	errs = append(errs, validate.ForRendering(&input.Spec, &validate.Givens{
		MachineName: input.MachineName, KubernetesVersion: input.KubernetesVersion, Token: input.Token, PayloadURL: input.PayloadURL,
		CACert: input.CACert, Content: input.Content, ExistingHost: input.ExistingHost, HasController: input.Controller != nil,
	})...)
	if len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	n := newNode(input)
	if err := n.extend(); err != nil {
		return nil, err
	}
	p, err := n.plan()
	if err != nil {
		return nil, err
	}
	unchecked, errs := download.Check(p.Artifacts, input.Preview, field.NewPath("spec"))
	if warnings = append(warnings, unchecked...); len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	output, err := n.wrap(p)
	if err != nil {
		return nil, err
	}
	if output.Warnings = warnings; output.Format == bootstrapv1.FormatEC2Launch && len(output.UserData) > envelope.EC2Limit {
		output.Warnings = append(warnings, advice.Warning{Field: "spec.format", Cause: "the user data is too large for EC2", Fix: "set the platform aws if it is to run there"})
	}
	return output, nil
}

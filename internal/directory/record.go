package directory

import (
	"context"
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

const (
	// RecordLabel marks the Secrets that each hold a Record.
	RecordLabel = "bootstrap.cluster.x-k8s.io/capw-computer"
	recordKey   = "computer.v1"
)

// Record stands for a computer account, from before that is made until it has been retired. It has no owner, so it
// outlives its Machine and its Cluster. It is kept in a Secret because it says where a login is sent.
type Record struct {
	Computer

	Domain    string                `json:"domain"`
	Directory bootstrapv1.Directory `json:"directory"`
	// CA is a copy of the directory's, whose source goes at once when a namespace is deleted.
	CA string `json:"ca,omitempty"`
	// VMIsGone is set by the controller that saw it go. That a Machine is absent proves nothing.
	VMIsGone bool `json:"vmIsGone,omitempty"`
}

// ReadRecord returns nil for a Secret that holds none that this release can read.
func ReadRecord(stored *corev1.Secret) *Record {
	var r Record
	if json.Unmarshal(stored.Data[recordKey], &r) != nil || r.Name == "" || r.ID == "" {
		return nil
	}
	if r.OnDelete != bootstrapv1.AccountDelete && r.OnDelete != bootstrapv1.AccountDisable {
		return nil
	}
	// A move may change the namespace.
	r.Namespace = stored.Namespace
	return &r
}

// Store puts the record in a Secret.
func (r *Record) Store(stored *corev1.Secret) error {
	text, err := json.Marshal(r)
	stored.Data = map[string][]byte{recordKey: text}
	return err
}

// OpenFor logs in to a record's directory.
func (d *Dialer) OpenFor(ctx context.Context, live client.Reader, r *Record) (*Session, error) {
	access, err := AccessOf(ctx, live, r.Namespace, r.Domain, r.Directory)
	if errors.As(err, new(*field.Error)) && r.CA != "" {
		withCopy := r.Directory
		withCopy.CA = bootstrapv1.Content{Content: r.CA}
		access, err = AccessOf(ctx, live, r.Namespace, r.Domain, withCopy)
	}
	if err != nil {
		return nil, err
	}
	return d.Open(ctx, access)
}

// Finish retires the account of a Secret's record, and then deletes the Secret.
func (d *Dialer) Finish(ctx context.Context, live client.Reader, writer client.Writer, stored *corev1.Secret, r *Record) error {
	session, err := d.OpenFor(ctx, live, r)
	if err != nil {
		return err
	}
	defer session.Close()
	if err := session.Retire(r.Computer); err != nil {
		return err
	}
	return client.IgnoreNotFound(writer.Delete(ctx, stored))
}

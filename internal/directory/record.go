package directory

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

const (
	// RecordLabel marks the ConfigMaps that each hold a Record.
	RecordLabel = "bootstrap.cluster.x-k8s.io/capw-computer"
	recordKey   = "computer.v1"
)

// Record stands for a computer account, from before that is made until it has been retired. It has no owner, and all
// that retiring takes, so it outlives its Machine and its Cluster.
type Record struct {
	Computer

	Machine   string                    `json:"machine"`
	ID        string                    `json:"id"`
	Domain    string                    `json:"domain"`
	Directory bootstrapv1.Directory     `json:"directory"`
	OnDelete  bootstrapv1.AccountPolicy `json:"onDelete"`
	// VMIsGone is set by the controller that saw it go. That a Machine is absent proves nothing.
	VMIsGone bool `json:"vmIsGone,omitempty"`
}

// ReadRecord returns nil for a ConfigMap that holds none that this release can read.
func ReadRecord(stored *corev1.ConfigMap) *Record {
	var r Record
	if json.Unmarshal([]byte(stored.Data[recordKey]), &r) != nil || r.Name == "" || r.Mark == "" {
		return nil
	}
	if r.OnDelete != bootstrapv1.AccountDelete && r.OnDelete != bootstrapv1.AccountDisable {
		return nil
	}
	return &r
}

// Store puts the record in a ConfigMap.
func (r *Record) Store(stored *corev1.ConfigMap) error {
	text, err := json.Marshal(r)
	stored.Data = map[string]string{recordKey: string(text)}
	return err
}

// Finish retires the account of a ConfigMap's record, and then deletes the ConfigMap.
func (d *Dialer) Finish(ctx context.Context, live client.Reader, writer client.Writer, stored *corev1.ConfigMap, r *Record) error {
	access, err := AccessOf(ctx, live, stored.Namespace, r.Domain, r.Directory)
	if err != nil {
		return err
	}
	session, err := d.Open(ctx, access)
	if err != nil {
		return err
	}
	defer session.Close()
	if err := session.Retire(r.Computer, r.OnDelete); err != nil {
		return err
	}
	return client.IgnoreNotFound(writer.Delete(ctx, stored))
}

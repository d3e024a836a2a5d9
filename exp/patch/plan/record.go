// Package plan decides what a WindowsPatchPolicy does next. It has no client and no clock.
package plan

import (
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
)

// The annotations of a policy. Unlike its status, they survive clusterctl move.
const (
	// RecordAnnotation holds a Record.
	RecordAnnotation = "infrastructure.cluster.x-k8s.io/capw-patch"
	// RequestAnnotation holds a Request until it has been answered.
	RequestAnnotation = "infrastructure.cluster.x-k8s.io/capw-patch-request"
)

const (
	// recordVersion goes up when an older reader would act wrongly on what it understands.
	recordVersion = 1
	maxRejected   = 24
)

// Record is all that a policy remembers. The rest follows from the Machines.
type Record struct {
	Version int `json:"version"`
	// Kind is the cloud.ImageKind of Current, Previous and Candidate.
	Kind      string             `json:"kind,omitempty"`
	Current   patchv1.PatchImage `json:"current,omitzero"`
	Previous  patchv1.PatchImage `json:"previous,omitzero"`
	Candidate patchv1.PatchImage `json:"candidate,omitzero"`

	// Proven is the last Facts.Template with which a Machine was seen to work.
	Proven string `json:"proven,omitempty"`
	// ProvenBy is the last Witness.
	ProvenBy string `json:"provenBy,omitempty"`
	// TurnedDown says that a start has been answered with Rejected since the last patch began.
	TurnedDown bool `json:"turnedDown,omitempty"`
	// Retried is when a rejected image was last given another try.
	Retried metav1.Time `json:"retried,omitzero"`

	Run Run `json:"run,omitzero"`
	// Ended is when the last Run did.
	Ended metav1.Time `json:"ended,omitzero"`
	// Halted says why nothing goes on. The Run keeps its place meanwhile.
	Halted string `json:"halted,omitempty"`

	Rejected []patchv1.PatchResult `json:"rejected,omitempty"`
	Last     patchv1.PatchResult   `json:"last,omitzero"`
	Answer   patchv1.PatchAnswer   `json:"answer,omitzero"`
}

// Run is a patch or a rollback that is under way.
type Run struct {
	// Phase is empty if there is none. It is never Idle or Halted.
	Phase patchv1.PatchPhase `json:"phase,omitempty"`
	// ByHand waits for no window.
	ByHand      bool        `json:"byHand,omitempty"`
	SoakSeconds *int32      `json:"soakSeconds,omitempty"`
	SoakBegan   metav1.Time `json:"soakBegan,omitzero"`
	// Replaces says that Machines of the pool may have been deleted, so that it relies on its spares.
	Replaces bool `json:"replaces,omitempty"`
	// Spent names the spares that have failed without rejecting an image.
	Spent []string `json:"spent,omitempty"`
}

// Request is a command of capw patch.
type Request struct {
	ID   string `json:"id"`
	Verb Verb   `json:"verb"`
	// SoakSeconds and Retry go with Start, and To with RollBack.
	SoakSeconds *int32 `json:"soakSeconds,omitempty"`
	Retry       bool   `json:"retry,omitempty"`
	To          string `json:"to,omitempty"`
}

// Verb is what a Request asks for.
type Verb string

// The verbs.
const (
	Start    Verb = "start"
	Halt     Verb = "halt"
	RollBack Verb = "rollback"
)

// ReadRecord returns an empty one for a new policy.
func ReadRecord(policy *patchv1.WindowsPatchPolicy) (record Record, _ error) {
	text, exists := policy.Annotations[RecordAnnotation]
	if !exists {
		return record, nil
	}
	phases := []patchv1.PatchPhase{"", patchv1.PatchCanary, patchv1.PatchSoaking, patchv1.PatchRolling, patchv1.PatchRollingBack}
	switch err := json.Unmarshal([]byte(text), &record); {
	case record.Version > recordVersion:
		return Record{}, fmt.Errorf("is of version %d, which needs a later CAPW", record.Version)
	case err != nil:
		return Record{}, fmt.Errorf("is damaged (%w)", err)
	case !slices.Contains(phases, record.Run.Phase), record.Run.Phase != "" && record.Current.ID == "", record.isTrying() != (record.Candidate.ID != ""):
		return Record{}, fmt.Errorf("is damaged (its images do not go with the phase %q)", record.Run.Phase)
	}
	return record, nil
}

// WriteTo sets the annotation.
func (r Record) WriteTo(policy *patchv1.WindowsPatchPolicy) error {
	r.Version = recordVersion
	text, err := json.Marshal(r)
	if err == nil {
		metav1.SetMetaDataAnnotation(&policy.ObjectMeta, RecordAnnotation, string(text))
	}
	return err
}

// Phase is the one that people see.
func (r Record) Phase() patchv1.PatchPhase {
	switch {
	case r.Halted != "":
		return patchv1.PatchHalted
	case r.Run.Phase == "":
		return patchv1.PatchIdle
	default:
		return r.Run.Phase
	}
}

// Rejection returns that of an image, or nil.
func (r Record) Rejection(id string) *patchv1.PatchResult {
	if i := slices.IndexFunc(r.Rejected, func(result patchv1.PatchResult) bool { return result.Image.ID == id }); i >= 0 {
		return &r.Rejected[i]
	}
	return nil
}

// OnTrial is the ID of the image whose Machines are being judged, if there is one.
func (r Record) OnTrial() string {
	if r.Run.Phase == patchv1.PatchRolling {
		return r.Current.ID
	}
	return r.Candidate.ID
}

// IsLeftOver is true of a pool's Machine from an earlier try of the image on trial. It is replaced, and not judged.
func (r Record) IsLeftOver(m Machine) bool {
	return m.Image != "" && m.Image == r.OnTrial() && !r.Retried.IsZero() && !m.Chosen.After(r.Retried.Time)
}

// Witness names the newest Machine that is known to have worked with the pool's template, if there is one. No older one
// has newer content of the template's Secrets and ConfigMaps.
func (r Record) Witness(f Facts) string {
	var newest Machine
	consider := func(machines []Machine, hasTemplate bool) {
		for _, m := range machines {
			hasWorked := (hasTemplate && m.works()) || (m.Name == r.ProvenBy && r.Proven == f.Template)
			if hasWorked && !m.Chosen.Before(newest.Chosen) {
				newest = m
			}
		}
	}
	consider(f.Machines, f.Busy == "")
	for _, set := range f.SpareSets {
		consider(set.Machines, !set.IsStale)
	}
	return newest.Name
}

// resume ends a halt.
func (r *Record) resume() { r.Halted, r.Run.Spent = "", nil }

func (r Record) isTrying() bool {
	return r.Run.Phase == patchv1.PatchCanary || r.Run.Phase == patchv1.PatchSoaking
}

func (r *Record) forgive(id string) {
	r.Rejected = slices.DeleteFunc(slices.Clone(r.Rejected), func(result patchv1.PatchResult) bool { return result.Image.ID == id })
}

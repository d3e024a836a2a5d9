package vcenter

import (
	"bytes"
	"io"
	"net/http"

	_ "github.com/vmware/govmomi/pbm/simulator"          // It serves storage policies.
	_ "github.com/vmware/govmomi/vapi/cluster/simulator" // It serves cluster modules.
)

// The storage policies. No datastore meets the last.
const (
	Policy           = "VVol No Requirements Policy"
	EncryptingPolicy = "VM Encryption Policy"
	UnmetPolicy      = "vSAN Default Storage Policy"

	unmetPolicyID = "aa6d5a82-1c88-45da-85d3-3d74b91a5bad"
)

// servePolicies stands before vcsim, to which every datastore meets every policy.
func (v *VCenter) servePolicies(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if bytes.Contains(body, []byte("<PbmCheckRequirements")) && bytes.Contains(body, []byte(unmetPolicyID)) {
		reply(w, `<PbmCheckRequirementsResponse xmlns="urn:pbm"/>`)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	v.model.Service.ServeMux.ServeHTTP(w, r)
}

package released

import (
	"encoding/json"

	"github.com/onsi/gomega"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

// SingleVM is what a state file says of a VM that capw create is making.
type SingleVM struct {
	ID, Owner, Name string
	Spec            infrav1.WindowsMachineSpec
}

// Unfinished returns the one such VM of a state file.
func Unfinished(g gomega.Gomega, stateFile []byte) SingleVM {
	var state struct{ CAPWUnfinishedV1 []SingleVM }
	g.Expect(json.Unmarshal(stateFile, &state)).To(gomega.Succeed())
	g.Expect(state.CAPWUnfinishedV1).To(gomega.HaveLen(1))
	return state.CAPWUnfinishedV1[0]
}

package singlevm

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capw-project/cluster-api-provider-windows/internal/workload/join"
)

func TestADirectoryIsRefusedBeforeAnythingIsAsked(t *testing.T) {
	draft := &join.Draft{}
	draft.Spec.Domain.Directory.URL = "ldaps://dc1.corp.example"
	NewWithT(t).Expect(new(Session).newJoiner(t.Context(), &Request{Join: draft})).Error().To(MatchError(ContainSubstring("in place of spec.domain.directory")))
}

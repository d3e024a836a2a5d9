package plan

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// now is a Wednesday.
var now = utc("2027-01-06 12:00")

// situation is a pool of two on the image a. The images b and c are 10 and 3 days old.
type situation struct {
	Facts

	spec   patchv1.WindowsPatchPolicySpec
	record Record
}

func image(name string) patchv1.PatchImage {
	return Brief(cloud.Image{ID: name, Name: "win-" + name, Published: now.AddDate(0, 0, -map[string]int{"a": 40, "b": 10, "c": 3}[name])})
}

func working(name, image string) Machine {
	return Machine{Name: name, Image: image, Kind: "kind", HasVM: true, WorksSince: now.Add(-time.Hour)}
}

func newSituation() *situation {
	s := &situation{record: Record{Kind: "kind", Current: image("a")}, spec: patchv1.WindowsPatchPolicySpec{Approval: patchv1.AutomaticApproval}}
	s.Facts = Facts{Now: now, Pool: "web", Kind: "kind", Replicas: 2, Machines: []Machine{working("one", "a"), working("two", "a")}, Catalog: &cloud.Catalog{Described: map[string]cloud.Image{}}}
	for _, id := range []string{"c", "b", "a"} {
		s.Catalog.Described[id] = cloud.Image{ID: id, Name: image(id).Name, Published: image(id).Published.Time}
		s.Catalog.Versions = append(s.Catalog.Versions, s.Catalog.Described[id])
	}
	return s
}

func (s *situation) decide() Step { return Decide(&s.spec, s.record, s.Facts) }

func (s *situation) reject(id string) {
	s.record.Rejected = append(s.record.Rejected, patchv1.PatchResult{Image: image(id), Cause: "It failed"})
}

func (s *situation) withdraw(id string) {
	s.Catalog.Described[id] = cloud.Image{ID: id, IsWithdrawn: true}
	s.Catalog.Versions = slices.DeleteFunc(s.Catalog.Versions, isNamed(id))
}

func (s *situation) soaked() {
	s.record.Candidate, s.record.Run = image("c"), Run{Phase: patchv1.PatchSoaking}
	s.record.Run.SoakBegan.Time = now.Add(-30 * time.Minute)
	s.SpareSets = []SpareSet{{Name: "spares", Image: "c", Machines: []Machine{working("spare", "c")}}}
}

func (s *situation) rolling() {
	s.soaked()
	s.record = Record{Kind: "kind", Current: image("c"), Previous: image("a"), Run: Run{Phase: patchv1.PatchRolling, Replaces: true}}
}

func (s *situation) spare() *Machine { return &s.SpareSets[0].Machines[0] }

func TestWhichImageIsTried(t *testing.T) {
	for name, c := range map[string]struct {
		change      func(*situation)
		tried, next string
	}{
		"the newest":               {func(*situation) {}, "c", "A soak of 30m"},
		"the newest of that age":   {func(s *situation) { s.spec.MinImageAgeDays = 7 }, "b", ""},
		"none of that age":         {func(s *situation) { s.spec.MinImageAgeDays = 14 }, "", "win-b once that is 14 days old, at Sun 2027-01-10 12:00"},
		"no date":                  {func(s *situation) { s.spec.MinImageAgeDays, s.Catalog.Versions[1].Published = 7, time.Time{} }, "", "no date of win-b"},
		"outside the window":       {func(s *situation) { s.spec.Windows = window("02:00", 4, "Europe/Berlin", "Sat") }, "", "win-c in the next window, at Sat 2027-01-09 02:00:00 CET"},
		"none unasked by default":  {func(s *situation) { s.spec.Approval = "" }, "", "win-c waits for approval"},
		"the approved":             {func(s *situation) { s.spec.Approval, s.spec.ApprovedImage = "", "win-b" }, "b", ""},
		"an old approval":          {func(s *situation) { s.spec.Approval, s.spec.ApprovedImage = "", "a" }, "", "win-c waits for approval"},
		"a misspelt approval":      {func(s *situation) { s.spec.Approval, s.spec.ApprovedImage = "", "d" }, "", "no such version"},
		"a rejected approval":      {func(s *situation) { s.spec.Approval, s.spec.ApprovedImage = "", "c"; s.reject("c") }, "", "was rejected"},
		"none before a rejected":   {func(s *situation) { s.reject("c") }, "", "newer than win-c .* rejected"},
		"one after a rejected":     {func(s *situation) { s.reject("b") }, "c", ""},
		"none that is older":       {func(s *situation) { s.record.Current = image("c"); s.withdraw("c") }, "", "until a newer image"},
		"none in another rollout":  {func(s *situation) { s.Busy = "Busy" }, "", "Busy"},
		"none without the cloud":   {func(s *situation) { s.Catalog, s.CloudTrouble = nil, "down" }, "", "cloud .*down"},
		"none while halted":        {func(s *situation) { s.record.Halted = "Why" }, "", "capw patch start web"},
		"none for an unknown pool": {func(s *situation) { s.record, s.Machines = Record{}, nil }, "", "first Machine"},
		"a new policy's mixed pool": {func(s *situation) {
			s.record, s.Machines = Record{}, append(s.Machines, working("three", "c"))
		}, "c", ""},
		"by hand, at once": {func(s *situation) {
			s.spec = patchv1.WindowsPatchPolicySpec{MinImageAgeDays: 30, Windows: window("02:00", 1, "")}
			s.Request = &Request{ID: "1", Verb: Start, SoakSeconds: new(int32(5))}
		}, "c", "A soak of 5s"},
	} {
		s := newSituation()
		c.change(s)
		step, g := s.decide(), NewWithT(t)
		g.Expect(step.Record.Candidate.ID).To(Equal(c.tried), name)
		g.Expect(step.SpareImage).To(Equal(c.tried), name)
		g.Expect(step.Next).To(MatchRegexp(c.next), name)
		g.Expect(step.DeleteMachines).To(BeEmpty(), name)
	}
}

func TestWhatEndsASoak(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*situation)
		phase   patchv1.PatchPhase
		deleted []string
	}{
		"its time":        {func(*situation) {}, patchv1.PatchRolling, []string{"one"}},
		"not yet":         {func(s *situation) { s.Now = now.Add(-time.Second) }, patchv1.PatchSoaking, nil},
		"a break":         {func(s *situation) { s.spare().WorksSince = now.Add(-time.Minute) }, patchv1.PatchSoaking, nil},
		"a doubt":         {func(s *situation) { s.Pods.Doubt = "Pod" }, patchv1.PatchSoaking, nil},
		"a closed window": {func(s *situation) { s.spec.Windows = window("02:00", 1, "") }, patchv1.PatchSoaking, nil},
		"a second canary": {func(s *situation) { s.spec.Canary.Machines = 2 }, patchv1.PatchCanary, nil},
		"a new template":  {func(s *situation) { s.SpareSets[0].IsStale = true }, patchv1.PatchCanary, nil},
		"no capacity":     {func(s *situation) { *s.spare() = Machine{Name: "spare", Image: "c", Failure: "is late"} }, patchv1.PatchCanary, nil},
		"a lost VM": {func(s *situation) {
			*s.spare() = Machine{Name: "spare", Image: "c", HasVM: true, IsLost: true, Sickness: "is"}
		}, patchv1.PatchCanary, []string{"spare"}},
		"a failure":        {func(s *situation) { s.spare().Failure = "failed" }, patchv1.PatchRollingBack, nil},
		"a sick Node":      {func(s *situation) { s.spare().Sickness = "is sick" }, patchv1.PatchRollingBack, nil},
		"a crash":          {func(s *situation) { s.Pods.Crash = "Pod" }, patchv1.PatchRollingBack, nil},
		"a crash and Halt": {func(s *situation) { s.Pods.Crash, s.spec.OnFailure = "Pod", patchv1.HaltOnFailure }, patchv1.PatchHalted, nil},
		"an old Machine":   {func(s *situation) { s.Machines[1].Failure = "failed" }, patchv1.PatchRolling, []string{"one"}},
	} {
		s := newSituation()
		s.soaked()
		c.change(s)
		step, g := s.decide(), NewWithT(t)
		g.Expect(step.Record.Phase()).To(Equal(c.phase), name)
		g.Expect(step.DeleteMachines).To(Equal(c.deleted), name)
		g.Expect(step.Record.Rejection("c") != nil).To(Equal(c.phase == patchv1.PatchRollingBack || c.phase == patchv1.PatchHalted), name)
		g.Expect(step.Record.Current.ID == "c").To(Equal(c.phase == patchv1.PatchRolling), name)
		g.Expect(len(step.RemoveSets) > 0).To(Equal(c.phase == patchv1.PatchRollingBack || name == "a new template"), name)
	}
}

func TestEachDeletionNeedsASpare(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*situation)
		deleted []string
	}{
		"two spares":               {func(s *situation) { s.SpareSets[0].Machines = []Machine{working("x", "c"), working("y", "c")} }, []string{"one", "two"}},
		"the broken first":         {func(s *situation) { s.Machines[1].WorksSince = time.Time{} }, []string{"two"}},
		"all seem broken":          {func(s *situation) { s.Machines[0].WorksSince, s.Machines[1].WorksSince = time.Time{}, time.Time{} }, []string{"one"}},
		"one is draining":          {func(s *situation) { s.Machines[0] = Machine{Name: "one", Image: "a", Kind: "kind", IsDeleting: true} }, nil},
		"its successor is missing": {func(s *situation) { s.Machines = s.Machines[1:] }, nil},
		"its successor is booting": {func(s *situation) { s.Machines[0] = Machine{Name: "new"} }, nil},
		"its successor works":      {func(s *situation) { s.Machines[0] = working("new", "c") }, []string{"two"}},
		"the spare is down":        {func(s *situation) { s.spare().WorksSince = time.Time{} }, nil},
		"the window has closed":    {func(s *situation) { s.spec.Windows = window("02:00", 1, "") }, nil},
		"another rollout":          {func(s *situation) { s.Busy = "Busy" }, nil},
		"the cloud is silent":      {func(s *situation) { s.Catalog = nil }, nil},
		"the image is withdrawn":   {func(s *situation) { s.withdraw("c") }, nil},
		"a halt":                   {func(s *situation) { s.Request = &Request{ID: "1", Verb: Halt} }, nil},
	} {
		s := newSituation()
		s.rolling()
		c.change(s)
		step := s.decide()
		NewWithT(t).Expect(step).To(And(HaveField("DeleteMachines", Equal(c.deleted)), HaveField("RemoveSets", BeEmpty()), HaveField("Next", Not(BeEmpty()))), name)
	}
}

func TestAnswers(t *testing.T) {
	patched := func(s *situation) { s.record.Current, s.record.Previous = image("c"), image("a") }
	for name, c := range map[string]struct {
		change          func(*situation)
		request         Request
		answer, current string
	}{
		"nothing newer":         {patched, Request{Verb: Start}, "^UpToDate .*win-c", "c"},
		"rejected before":       {func(s *situation) { s.reject("c") }, Request{Verb: Start}, "^Rejected .*--retry. It failed", "a"},
		"retry":                 {func(s *situation) { s.reject("c") }, Request{Verb: Start, Retry: true}, "^ $", "a"},
		"back":                  {patched, Request{Verb: RollBack}, "^ $", "a"},
		"back to nothing":       {func(*situation) {}, Request{Verb: RollBack}, "^Refused .*--to.* win-c, win-b, win-a", "a"},
		"back to a withdrawn":   {func(s *situation) { patched(s); s.withdraw("a") }, Request{Verb: RollBack}, "^Refused .*win-a, has been withdrawn.* win-c, win-b$", "c"},
		"back to a named":       {patched, Request{Verb: RollBack, To: "win-b"}, "^ $", "b"},
		"back to an unknown":    {patched, Request{Verb: RollBack, To: "z"}, `^Refused .*no version "z"`, "c"},
		"back to the same":      {patched, Request{Verb: RollBack, To: "c"}, "^Refused .*name another", "c"},
		"back from a canary":    {(*situation).soaked, Request{Verb: RollBack}, "^ $", "a"},
		"a verb of a later one": {func(*situation) {}, Request{Verb: "skip"}, "^Refused .*not known", "a"},
	} {
		s := newSituation()
		s.spec.Approval, c.request.ID, s.Request = "", "1", &c.request
		c.change(s)
		g, record := NewWithT(t), s.decide().Record
		g.Expect(record.Answer.Reason+" "+record.Answer.Message).To(MatchRegexp(c.answer), name)
		g.Expect(record.Current.ID).To(Equal(c.current), name)
		s.record = record
		g.Expect(s.decide().Record.Rejected).To(Equal(record.Rejected), "%s is not done twice", name)
	}
}

func TestSubstitute(t *testing.T) {
	g, s := NewWithT(t), newSituation()
	substitute := func() string { return Substitute(&s.spec, s.record, s.Catalog.Versions, "a", now) }
	s.record.Candidate = image("c")
	g.Expect(substitute()).To(Equal("b"))
	s.reject("b")
	g.Expect(substitute()).To(Equal("c"))
	s.reject("c")
	g.Expect(substitute()).To(BeEmpty())
}

func TestADamagedRecordIsNotActedOn(t *testing.T) {
	for text, want := range map[string]string{
		`{`: "is damaged", `{"version": 2, "run": 1}`: "needs a later CAPW", `{"run": {"phase": "Rolling"}}`: "do not go with", `{"run": {"phase": "Odd"}}`: "do not go with",
	} {
		policy := &patchv1.WindowsPatchPolicy{}
		policy.Annotations = map[string]string{RecordAnnotation: text}
		NewWithT(t).Expect(ReadRecord(policy)).Error().To(MatchError(ContainSubstring(want)))
	}
}

func TestWithoutDatesNoOlderImageIsTried(t *testing.T) {
	s := newSituation()
	s.record.Current = patchv1.PatchImage{ID: "c", Name: "win-c"}
	s.withdraw("c")
	NewWithT(t).Expect(s.decide().Record.Candidate).To(BeZero())
}

func TestATemplateWithWhichNothingHasWorkedRejectsNoImage(t *testing.T) {
	g, s := NewWithT(t), newSituation()
	s.soaked()
	s.Template, s.Machines = "new", []Machine{{Name: "one", Image: "a", Kind: "kind", HasVM: true, Failure: "failed"}}
	*s.spare() = Machine{Name: "spare", Image: "c", HasVM: true, Failure: "failed"}
	g.Expect(s.decide()).To(And(HaveField("Record.Rejected", BeEmpty()), HaveField("DeleteMachines", ConsistOf("spare"))))
	s.Machines[0] = working("one", "a")
	g.Expect(s.decide().Record.Rejected).To(HaveLen(1))
}

func TestNoRollbackAfterAStartThatWasTurnedDownLeavesTheGoodImage(t *testing.T) {
	for name, isCloudSilent := range map[string]bool{"the cloud answers": false, "the cloud is silent": true} {
		t.Run(name, func(t *testing.T) {
			g, s := NewWithT(t), newSituation()
			s.record.Current, s.record.Previous, s.record.Last.Outcome = image("b"), image("a"), patchv1.ImagePatched
			s.reject("c")
			ask := func(request Request) string {
				request.ID = s.record.Answer.ID + "1"
				s.Request = &request
				s.record = s.decide().Record
				return s.record.Answer.Reason
			}
			g.Expect(ask(Request{Verb: Start})).To(Equal(patchv1.AnswerRejected))
			catalog := s.Catalog
			if isCloudSilent {
				s.Catalog = nil
			}
			for range 2 {
				g.Expect(ask(Request{Verb: RollBack})).To(Equal(patchv1.AnswerUpToDate))
				g.Expect(s.record.Current.ID).To(Equal("b"))
			}

			s.Catalog = catalog
			g.Expect(ask(Request{Verb: Start, Retry: true})).To(BeEmpty())
			s.record.Current, s.record.Previous, s.record.Candidate, s.record.Run = image("c"), image("b"), patchv1.PatchImage{}, Run{}
			g.Expect(ask(Request{Verb: RollBack})).To(BeEmpty(), "a later patch can be undone")
			g.Expect(s.record.Current.ID).To(Equal("b"))
		})
	}
}

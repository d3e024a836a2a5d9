package windowsbootstrapconfig

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/diagnosis"
)

func TestANodeJoinsAndLeavesNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.boot()
		w.Expect(w.ready()).To(HavePrefix("Unknown WaitingForReport"))
		w.report(`{"step": "download", "state": "Running"}`)
		w.Expect(w.ready()).To(Equal("Unknown StepRunning: Step download is running"))
		w.join()

		w.loseStatus()
		w.pass()
		w.expectJoined()
		w.Expect(w.minted).To(Equal(1))

		w.deleteMachine()
		w.Expect(w.config()).To(BeNil())
		w.Expect(w.node().UID).To(BeEmpty())
		w.Expect(w.hasProxyRights()).To(BeFalse())
	})
}

func TestSilenceIsNamedAtTheDeadline(t *testing.T) {
	for report, want := range map[string]string{
		"":                                     "^False NeverReported: No report came",
		`{"step":"runtime","state":"Running"}`: "^False DeadlineExceeded: Step runtime had not finished",
		`{"step":"cni","state":"Done"}`:        "^False DeadlineExceeded: The script finished, but .* no Node",
		`{"step":"cni","state":"Failed"}`:      "^False StepFailed: .*The time for retries is over",
	} {
		inWorld(t, func(w *world) {
			w.boot()
			w.report(report)
			w.wait(59 * time.Minute)
			w.Expect(w.tokenWorks()).To(BeTrue())
			w.wait(2 * time.Minute)
			w.Expect(w.ready()).To(MatchRegexp(want))
			w.Expect(w.tokenWorks() || w.has(&corev1.ConfigMap{ObjectMeta: w.own()})).To(BeFalse())
		})
	}
}

func TestAnExpiredTokenIsNamed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.patch(w.config(), `{"spec": {"deadlineSeconds": 86400}}`)
		w.pass()
		time.Sleep(time.Hour)
		w.boot()
		time.Sleep(23*time.Hour + time.Second)
		w.pass()
		w.Expect(w.ready()).To(HavePrefix("False TokenExpired"))
	})
}

func TestAJoinWaitsWhileAnotherNodeHasTheName(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create(w.workload, &corev1.Node{ObjectMeta: meta("", "win")})
		w.boot()
		isApproved := w.askToJoin()
		w.Expect(w.ready()).To(HavePrefix("False NodeNameInUse: Node win already exists"))
		w.Expect(isApproved()).To(BeFalse())
		w.Expect(w.workload.Delete(w.t.Context(), w.node())).To(Succeed())
		w.pass()
		w.Expect(isApproved()).To(BeTrue())
	})
}

// On Azure a namesake has the same provider ID, so Cluster API matches the Node that it left behind.
func TestAMachineJoinsAfterANamesakesNodeIsGone(t *testing.T) {
	inWorld(t, func(w *world) {
		w.boot()
		w.register()
		w.Expect(w.workload.Delete(w.t.Context(), w.node())).To(Succeed())
		w.join()
	})
}

func TestTroubleWithTheManagementClusterIsNotBlamedOnTheWorkloadCluster(t *testing.T) {
	inWorld(t, func(w *world) {
		w.boot()
		w.refuse = func(object client.Object) error {
			if _, isOurs := object.(*infrav1.WindowsMachine); isOurs {
				return errors.New("etcd is down")
			}
			return nil
		}
		w.Expect(w.try()).Error().To(MatchError("etcd is down"))
		w.Expect(w.ready()).To(HavePrefix("Unknown WaitingForReport"))
		w.clusters.err = errors.New("no route")
		w.pass()
		w.Expect(w.ready()).To(HavePrefix("Unknown ClusterUnreachable"))
	})
}

func TestAConditionHasOnlyTheLastLinesOfALog(t *testing.T) {
	inWorld(t, func(w *world) {
		w.boot()
		w.report(`{"step": "runtime", "state": "Failed", "message": "No.", "logTail": "1\n2\n3\n4\n5\n6"}`)
		w.Expect(w.ready()).To(Equal("False StepFailed: Step runtime failed: No.\nEnd of the log:\n4\n5\n6"))
		w.Expect(diagnosis.Of(w.machine(), w.config())).To(And(HaveField("Cause", "Step runtime failed: No."), HaveField("LogTail", HavePrefix("1\n"))))
	})
}

func TestEachChangeOfReasonIsOneLineOfTheLog(t *testing.T) {
	inWorld(t, func(w *world) {
		w.boot()
		w.report(`{"step": "host", "state": "Running"}`)
		w.report(`{"step": "download", "state": "Running"}`)
		w.join()
		const owners, vm = `"Cluster"=\{"name"="prod".*"Machine"=\{"name"="win"`, `.*"VM"="fake://win".*`
		w.Expect(w.logs).To(HaveExactElements(MatchRegexp(owners+".*WaitingForVM"), MatchRegexp(owners+vm+"WaitingForReport"), MatchRegexp(owners+vm+"StepRunning"),
			MatchRegexp("Approved.*"+owners+vm), MatchRegexp(owners+vm+`"reason"="Bootstrapped"`), MatchRegexp("NodeHasBeenReady")))
	})
}

package windowsbootstrapconfig

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-ldap/ldap/v3"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/cert"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/directory"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/test/samba"
)

// domainWorld also has a real domain controller. Tests share it, so each has Machines of other names.
type domainWorld struct {
	*world

	samba *samba.Server
	gate  *samba.Gate
	// domain is that of the next Machine.
	domain bootstrapv1.Domain
}

func inDomain(t *testing.T, test func(*domainWorld)) {
	t.Helper()
	server := samba.For(t)
	gate := server.NewGate(t)
	inWorld(t, func(w *world) {
		w.create(w.management, &corev1.Namespace{ObjectMeta: meta("", metav1.NamespaceSystem)})
		test(&domainWorld{w, server, gate, bootstrapv1.Domain{Name: samba.Domain, OU: samba.Unit, Groups: []string{samba.Hosts}, Directory: bootstrapv1.Directory{
			URL: gate.URL, CA: bootstrapv1.Content{Content: string(server.CA)}, SecretRef: w.addLogin(samba.Delegate, samba.Password),
		}}})
	})
}

func (w *domainWorld) add(name string) {
	w.addMachine(name, bootstrapv1.WindowsBootstrapConfigSpec{Domain: w.domain})
}

func (w *domainWorld) accounts() []samba.Account {
	w.t.Helper()
	accounts, err := w.samba.Computers(w.key.Name + "$")
	w.Expect(err).NotTo(HaveOccurred())
	return accounts
}

// nodeLogin is what the node would join with.
func (w *domainWorld) nodeLogin() (user, password string) {
	payload, err := gzip.NewReader(bytes.NewReader(w.forNode()["payload"]))
	w.Expect(err).NotTo(HaveOccurred())
	files, err := io.ReadAll(payload)
	w.Expect(err).NotTo(HaveOccurred())
	_, login, _ := bytes.Cut(files, []byte("\x00domain.json\x00"))
	return `CORP\` + w.key.Name + "$", w.passwordIn(login)
}

func (w *domainWorld) guardComputers() {
	w.Expect((&computerGuard{w.management, w.management}).Reconcile(w.t.Context(), ctrl.Request{NamespacedName: client.ObjectKey{Namespace: namespace}})).Error().NotTo(HaveOccurred())
}

// records are those that the guard leaves.
func (w *domainWorld) records() []corev1.Secret {
	w.guardComputers()
	var list corev1.SecretList
	w.Expect(w.management.List(w.t.Context(), &list, client.HasLabels{directory.RecordLabel, clusterv1.ClusterNameLabel, clusterctlv1.ClusterctlMoveLabel})).To(Succeed())
	return list.Items
}

func (w *domainWorld) sweepComputers() (errs error) {
	sweeper := &computerSweeper{configReconciler: &configReconciler{client: w.management, live: w.management}}
	for _, stored := range w.records() {
		_, err := sweeper.Reconcile(w.t.Context(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&stored)})
		errs = errors.Join(errs, err)
	}
	return errs
}

func (w *domainWorld) expectMember() {
	w.t.Helper()
	w.Expect(w.accounts()).To(ConsistOf(And(HaveField("Groups", ConsistOf("Web, Hosts (*)/1")), HaveField("DN", ContainSubstring("(k8s)*")))))
	w.Expect(w.samba.Accepts(w.nodeLogin())).To(Succeed())
}

func (w *domainWorld) expectNoVM(pattern string) {
	w.t.Helper()
	w.pass()
	w.Expect(w.ready()).To(And(MatchRegexp(pattern), Not(ContainSubstring("marker"))))
	w.Expect(hasData(w.config()) || w.tokenWorks()).To(BeFalse())
}

func TestDirectoryMemberReadsTheManagedPasswordAndAStrangerDoesNot(t *testing.T) {
	inDomain(t, func(w *domainWorld) {
		w.add("member")
		w.pass()
		w.expectMember()
		user, password := w.nodeLogin()
		w.Expect(w.samba.ManagedPassword(user, password)).NotTo(BeEmpty())

		payload := w.forNode()["payload"]
		w.gate.IsDown.Store(true)
		time.Sleep(13 * time.Hour)
		w.boot()
		w.Expect(w.minted).To(Equal(2))
		w.Expect(w.forNode()["payload"]).To(Equal(payload), "a VM may have taken the first token")
		w.gate.IsDown.Store(false)
		w.join()
		w.Expect(w.sweepComputers()).To(Succeed())
		w.Expect(w.accounts()).To(HaveLen(1))
		w.deleteMachine()
		w.Expect(w.accounts()).To(BeEmpty())
		w.Expect(w.records()).To(BeEmpty())
		w.Expect(w.samba.Accepts(user, password)).To(MatchError(ContainSubstring("Invalid Credentials")))
		w.Expect(strings.Join(w.logs, "")).NotTo(Or(ContainSubstring(password), ContainSubstring("marker")))

		w.domain.Groups = nil
		w.add("outsider")
		w.pass()
		w.Expect(w.samba.ManagedPassword(w.nodeLogin())).To(BeEmpty())
		w.Expect(w.samba.ManagedPassword(samba.Stranger, samba.Password)).To(BeEmpty())
	})
}

func TestDirectoryMistakesAreConditionsBeforeAnyVM(t *testing.T) {
	other := httptest.NewTLSServer(nil)
	other.Close()
	otherCA, err := cert.EncodeCertificates(other.Certificate())
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	type domain = bootstrapv1.Domain
	for want, mistake := range map[string]func(*domain){
		"DirectoryRefused: .* has no unit OU=.*domain.ou":       func(d *domain) { d.OU = "OU=Nodes*," + samba.Root },
		"DirectoryRefused: .* has no group CN=.*domain.groups":  func(d *domain) { d.Groups = append(d.Groups, "CN=Web*,CN=Users,"+samba.Root) },
		"DirectoryRefused: .* has no group CN=stranger":         func(d *domain) { d.Groups = []string{"CN=stranger,CN=Users," + samba.Root} },
		"DirectoryRefused: .* may not create computers.*delega": func(d *domain) { d.OU = "OU=Domain Controllers," + samba.Root },
		"DirectoryRefused: .* may not write the members.*deleg": func(d *domain) { d.Groups = []string{"CN=Readers,CN=Users," + samba.Root} },
		"DirectoryRefused: .* serves corp.example, not other":   func(d *domain) { d.Name, d.OU, d.Groups = "other", "DC=other", nil },
		"DirectoryRefused: .* not trusted.*unknown authority":   func(d *domain) { d.Directory.CA.Content = string(otherCA) },
		"DirectoryRefused: .* not trusted.*localhost":           func(d *domain) { d.Directory.URL = strings.Replace(d.Directory.URL, "127.0.0.1", "localhost", 1) },
		"ContentUnavailable: .*directory.secretRef.*no Secret":  func(d *domain) { d.Directory.SecretRef.Name = "absent" },
	} {
		inDomain(t, func(w *domainWorld) {
			mistake(&w.domain)
			w.add("mistaken")
			w.expectNoVM("^False " + want)
			w.Expect(w.accounts()).To(BeEmpty())
			if strings.Contains(want, "not trusted") {
				w.Expect(w.gate.Logins.Load()).To(BeZero())
			}
			w.deleteMachine()
			w.Expect(w.config()).To(BeNil())
			w.Expect(w.records()).To(BeEmpty())
		})
	}
}

func TestDirectoryWrongPasswordIsTriedOnceForAllMachines(t *testing.T) {
	inDomain(t, func(w *domainWorld) {
		w.setPassword("marker")
		for i := range 3 {
			w.add(fmt.Sprint("locked-", i))
			w.expectNoVM("^False DirectoryRefused: .*refuses the login of capw@.*correct Secret login")
			w.wait(4 * time.Minute)
		}
		w.Expect(w.gate.Logins.Load()).To(BeEquivalentTo(1))
		w.wait(5 * time.Minute)
		w.Expect(w.gate.Logins.Load()).To(BeEquivalentTo(2))
		w.setPassword(samba.Password + "\r\n")
		w.pass()
		w.expectMember()
	})
}

func TestDirectoryAccountOfAnotherIsNeverAdoptedOrDeleted(t *testing.T) {
	inDomain(t, func(w *domainWorld) {
		w.Expect(w.samba.Add("CN=elsewhere,CN=Computers,"+samba.Root, "computer", "sAMAccountName", "TAKEN$")).To(Succeed())
		w.add("taken")
		theirs := w.accounts()
		w.expectNoVM("^False ComputerNameInUse: CN=elsewhere,.*not made for this Machine")
		w.deleteMachine()
		w.Expect(w.accounts()).To(And(HaveLen(1), Equal(theirs)))

		// The directory's user could delete this copy, which has the name and the description of ours.
		w.add("copied")
		w.boot()
		ours := w.accounts()[0]
		w.Expect(w.samba.Delete(ours.DN)).To(Succeed())
		conn, err := w.samba.LogIn(samba.Delegate, samba.Password)
		w.Expect(err).NotTo(HaveOccurred())
		w.Expect(errors.Join(conn.Add(&ldap.AddRequest{DN: ours.DN, Attributes: []ldap.Attribute{
			{Type: "objectClass", Vals: []string{"computer"}}, {Type: "sAMAccountName", Vals: []string{"COPIED$"}},
			{Type: "description", Vals: []string{ours.Description}}, {Type: "userAccountControl", Vals: []string{"4130"}},
		}}), conn.Close())).To(Succeed())
		w.deleteMachine()
		w.Expect(w.accounts()).To(HaveLen(1))
		w.Expect(w.records()).To(BeEmpty())
	})
}

func TestDirectoryAccountEndsAsOnDeleteSays(t *testing.T) {
	for policy, left := range map[bootstrapv1.AccountPolicy]OmegaMatcher{
		"Delete": BeEmpty(), "Disable": ConsistOf(HaveField("IsDisabled", true)), "Keep": ConsistOf(HaveField("IsDisabled", false)),
	} {
		inDomain(t, func(w *domainWorld) {
			w.domain.OnDelete = policy
			w.add("on-" + strings.ToLower(string(policy)))
			w.boot()
			name := w.accounts()[0].DN
			w.Expect(w.samba.Replace(name, "description", "Ticket 7. "+w.accounts()[0].Description+".")).To(Succeed())
			w.Expect(w.samba.Add("CN=child,"+name, "serviceConnectionPoint")).To(Succeed())
			w.deleteMachine()
			w.Expect(w.accounts()).To(left, "%s", policy)
			w.Expect(w.records()).To(BeEmpty())
		})
	}
}

func TestDirectoryAccountIsKeptThoughItsRecordIsFromBeforeThat(t *testing.T) {
	inDomain(t, func(w *domainWorld) {
		w.add("kept-after-all")
		w.boot()
		w.patch(w.config(), `{"spec": {"domain": {"onDelete": "Keep"}}}`)
		w.deleteMachine()
		w.Expect(w.accounts()).To(HaveLen(1))
		w.Expect(w.records()).To(BeEmpty())
	})
}

func TestDirectoryOutageHoldsUpAVMButNoDeletion(t *testing.T) {
	inDomain(t, func(w *domainWorld) {
		w.gate.IsDown.Store(true)
		w.add("outage")
		w.expectNoVM("^Unknown DirectoryUnreachable")
		w.gate.IsDown.Store(false)
		w.wait(time.Minute)
		w.boot()

		w.gate.IsDown.Store(true)
		w.deleteMachine()
		w.Expect(w.config()).To(BeNil())
		w.Expect(w.sweepComputers()).To(MatchError(ContainSubstring("cannot reach")))
		w.gate.IsDown.Store(false)
		w.pause(true)
		w.Expect(w.sweepComputers()).To(Succeed())
		w.Expect(w.accounts()).To(HaveLen(1))

		w.Expect(w.management.Delete(w.t.Context(), &clusterv1.Cluster{ObjectMeta: meta(namespace, clusterKey.Name)})).To(Succeed())
		w.Expect(w.sweepComputers()).To(Succeed())
		w.Expect(w.accounts()).To(BeEmpty())
		w.Expect(w.records()).To(BeEmpty())
	})
}

func TestDirectoryAccountOutlivesAMoveAndAMissingMachine(t *testing.T) {
	for name, annotations := range map[string]string{"moved": `"` + clusterctlv1.DeleteForMoveAnnotation + `": ""`, "forced": ""} {
		inDomain(t, func(w *domainWorld) {
			w.add(name)
			w.boot()
			w.patch(w.config(), `{"metadata": {"ownerReferences": null, "annotations": {%s}}}`, annotations)
			w.Expect(w.management.Delete(w.t.Context(), w.config())).To(Succeed())
			w.pass()
			w.Expect(w.config()).To(BeNil())
			w.Expect(w.sweepComputers()).To(Succeed())
			w.Expect(w.accounts()).To(HaveLen(1))
			w.Expect(w.records()).To(HaveLen(1))
		})
	}
}

func TestDirectoryRecordDeletesNothingButAComputerWithItsMark(t *testing.T) {
	inDomain(t, func(w *domainWorld) {
		w.add("unmarked")
		w.boot()
		ours, stored := w.accounts()[0], w.records()[0]
		record := directory.ReadRecord(&stored)

		// This unit has the mark, and an administrator could delete it.
		unit := "OU=Marked," + samba.Root
		w.Expect(w.samba.Add(unit, "organizationalUnit", "description", ours.Description)).To(Succeed())
		findUnit := func() (guid []byte) {
			w.Expect(w.samba.AsAdministrator(func(conn *ldap.Conn) error {
				found, err := conn.Search(&ldap.SearchRequest{BaseDN: unit, Filter: "(objectClass=*)", Attributes: []string{"objectGUID"}})
				if err == nil {
					guid = found.Entries[0].GetRawAttributeValue("objectGUID")
				}
				return err
			})).To(Succeed())
			return guid
		}
		record.GUID = findUnit()
		session, err := new(directory.Dialer).OpenFor(w.t.Context(), w.management, record)
		w.Expect(err).NotTo(HaveOccurred())
		err = session.Retire(record.Computer)
		session.Close()
		w.Expect(err).NotTo(HaveOccurred(), "no deletion is even tried")
		w.Expect(findUnit()).To(Equal(record.GUID))

		w.Expect(w.samba.Replace(ours.DN, "description", "edited")).To(Succeed())
		w.deleteMachine()
		w.Expect(w.sweepComputers()).To(MatchError(And(ContainSubstring("lacks CAPW's mark"), ContainSubstring(ours.Description))))
		w.Expect(w.accounts()).To(HaveLen(1))
		w.Expect(w.samba.Replace(ours.DN, "description", ours.Description)).To(Succeed())
		w.Expect(w.sweepComputers()).To(Succeed())
		w.Expect(w.accounts()).To(BeEmpty())
	})
}

func TestDirectoryLoginAndRecordOutlastTheVMAndNoMore(t *testing.T) {
	for name, isDown := range map[string]bool{"held-up": false, "held-down": true} {
		inDomain(t, func(w *domainWorld) {
			ca := &corev1.ConfigMap{ObjectMeta: meta(namespace, "ca"), Data: map[string]string{"ca.crt": string(w.samba.CA)}}
			w.create(w.management, ca)
			w.domain.Directory.CA = bootstrapv1.Content{ContentFrom: bootstrapv1.ContentSource{ConfigMap: bootstrapv1.KeyReference{Name: "ca", Key: "ca.crt"}}}
			w.add(name + "-1")
			w.boot()
			first := w.key
			w.add(name + "-2")
			w.boot()

			// This is what the deletion of a namespace does.
			login := &corev1.Secret{ObjectMeta: meta(namespace, "login")}
			records := w.records()
			for _, object := range []client.Object{ca, login, &records[0], &records[1]} {
				w.Expect(w.management.Delete(w.t.Context(), object)).To(Succeed())
			}
			w.gate.IsDown.Store(isDown)
			defer w.gate.IsDown.Store(false)
			for _, w.key = range []client.ObjectKey{w.key, first} {
				w.deleteMachine()
				w.guardComputers()
				w.Expect(w.config()).To(BeNil())
				w.Expect(len(w.accounts()) == 1).To(Equal(isDown), w.key.Name)
			}
			w.Expect(w.records()).To(BeEmpty())
			w.Expect(w.management.Get(w.t.Context(), client.ObjectKeyFromObject(login), login)).To(MatchError(ContainSubstring("not found")))
		})
	}
}

func TestDirectoryMarkFollowsAMove(t *testing.T) {
	inDomain(t, func(w *domainWorld) {
		marked := func(management string) []directory.Computer {
			access, err := directory.AccessOf(w.t.Context(), w.management, namespace, samba.Domain, w.domain.Directory)
			w.Expect(err).NotTo(HaveOccurred())
			session, err := new(directory.Dialer).Open(w.t.Context(), access)
			w.Expect(err).NotTo(HaveOccurred())
			defer session.Close()
			found, err := session.Marked(management)
			w.Expect(err).NotTo(HaveOccurred())
			return found
		}
		// Accounts that are as their onDelete wants them are not found.
		for _, w.domain.OnDelete = range []bootstrapv1.AccountPolicy{"Keep", "Disable"} {
			w.add("was-" + strings.ToLower(string(w.domain.OnDelete)))
			w.boot()
			w.deleteMachine()
		}
		w.add("arrives")
		w.boot()
		source := directory.ReadRecord(&w.records()[0]).Management
		w.Expect(marked(source)).To(ConsistOf(HaveField("Machine", "arrives")))

		target := &corev1.Namespace{ObjectMeta: meta("", metav1.NamespaceSystem)}
		w.Expect(w.management.Delete(w.t.Context(), target)).To(Succeed())
		w.create(w.management, target)
		w.Expect(marked(string(target.UID))).To(BeEmpty())
		w.Expect(w.sweepComputers()).To(Succeed())
		w.Expect(marked(source)).To(BeEmpty())
		w.Expect(marked(string(target.UID))).To(ConsistOf(HaveField("Machine", "arrives")))
	})
}

// mortalPass is one by a manager that dies at a write, to the management cluster or the directory. It tells whether that came.
func (w *domainWorld) mortalPass(at int32, arrives bool) (died bool) {
	var writes atomic.Int32
	next := func() (bool, bool) {
		n := writes.Add(1)
		return n < at || (n == at && arrives), n < at
	}
	write := func(send func() error) (err error) {
		isSent, isAnswered := next()
		if isSent {
			err = send()
		}
		if !isAnswered {
			return errors.New("killed")
		}
		return err
	}
	mortal := interceptor.NewClient(w.management.(client.WithWatch), interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.CreateOption) error {
			return write(func() error { return c.Create(ctx, o) })
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.UpdateOption) error {
			return write(func() error { return c.Update(ctx, o) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, _ ...client.PatchOption) error {
			return write(func() error { return c.Patch(ctx, o, patch) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.DeleteOption) error {
			return write(func() error { return c.Delete(ctx, o) })
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, _ string, o client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
			return write(func() error { return c.Status().Patch(ctx, o, patch) })
		},
	})
	w.gate.OnWrite(next)
	w.loop = (&configReconciler{client: mortal, live: mortal, recorder: &events.FakeRecorder{}, clusters: w.clusters}).newLoop(reconciler.Options{})
	_, err := w.try()
	died = writes.Load() >= at
	w.Expect(died || err == nil).To(BeTrue(), "%v", err)
	w.gate.OnWrite(func() (bool, bool) { return true, true })
	w.restart()
	return died
}

func TestDirectoryKillAtEachWriteLeavesOneAccountAndThenNone(t *testing.T) {
	inDomain(t, func(w *domainWorld) {
		// Each story returns whether the manager died in it.
		for name, story := range map[string]func(kill func() bool) bool{
			"goes-on": func(kill func() bool) bool {
				died := kill()
				w.boot()
				w.expectMember()
				w.deleteMachine()
				return died
			},
			"cut": func(kill func() bool) bool {
				died := kill()
				w.deleteMachine()
				return died
			},
			"going": func(kill func() bool) bool {
				w.boot()
				w.Expect(w.management.Delete(w.t.Context(), w.machine())).To(Succeed())
				w.setMachineCondition(clusterv1.MachineDeletingCondition, metav1.ConditionTrue, clusterv1.MachineDeletingWaitingForBootstrapDeletionReason)
				w.Expect(w.management.Delete(w.t.Context(), w.config())).To(Succeed())
				died := kill()
				w.pass()
				return died
			},
		} {
			kills := int32(0)
			for ; ; kills++ {
				w.add(fmt.Sprint(name, kills))
				died := story(func() bool { return w.mortalPass(kills/2+1, kills%2 == 1) })
				w.Expect(w.sweepComputers()).To(Succeed())
				w.Expect([]any{w.config(), w.accounts(), w.records()}).To(HaveExactElements(BeNil(), BeEmpty(), BeEmpty()), w.key.Name)
				if !died {
					break
				}
			}
			w.t.Logf("%s: %d kills", name, kills)
			w.Expect(kills).To(BeNumerically(">=", 8))
		}
	})
}

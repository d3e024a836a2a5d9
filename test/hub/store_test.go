package hub

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/kube"
)

func (n *node) stateFile(name string) string { return filepath.Join(n.Config.StateFolder, name) }

// Each kill must leave exactly what the server had at some version.
func TestKillsDuringWritesLeaveAWholeStore(t *testing.T) {
	n := startNode(t, "killed")
	n.allow("", "configmaps")
	maps := n.cluster.Clients.CoreV1().ConfigMaps(n.name)
	for i := range 10 {
		n.apply(configMap(fmt.Sprint("map", i), ""))
	}
	versions := map[string]bool{}
	for range 12 {
		running := n.informConfigMaps(runtime.ContentTypeProtobuf, true)
		ctx, stop := context.WithCancel(t.Context())
		var writers sync.WaitGroup
		for range 3 {
			writers.Go(func() {
				for ctx.Err() == nil {
					patch := fmt.Appendf(nil, `{"data": {"value": %q}}`, strings.Repeat(fmt.Sprint(rand.Int()), rand.IntN(2000)))
					_, _ = maps.Patch(ctx, fmt.Sprint("map", rand.IntN(10)), types.MergePatchType, patch, metav1.PatchOptions{})
				}
			})
		}
		// The kill comes at a random time after the file has been seen to change.
		modified := func() time.Time { return must(os.Stat(n.stateFile("store.db")))(n).ModTime() }
		for range 2 {
			n.Eventually(modified).ShouldNot(Equal(modified()))
		}
		time.Sleep(rand.N(50 * time.Millisecond))
		n.Process.Kill()
		running.stop()
		stop()
		writers.Wait()

		db := must(bbolt.Open(n.stateFile("store.db"), 0, &bbolt.Options{ReadOnly: true, PreLoadFreelist: true}))(n)
		n.Expect(errors.Join(db.View(func(tx *bbolt.Tx) (errs error) {
			for err := range tx.Check() {
				errs = errors.Join(errs, err)
			}
			return errs
		}), db.Close())).To(Succeed())
		n.Link.Cut()
		n.start()
		stored := must(n.clients.CoreV1().ConfigMaps(n.name).List(t.Context(), tills))(n)
		then := must(maps.List(t.Context(), metav1.ListOptions{LabelSelector: tills.LabelSelector, ResourceVersion: stored.ResourceVersion, ResourceVersionMatch: metav1.ResourceVersionMatchExact}))(n)
		n.Expect(stored.Items).To(And(HaveLen(10), BeComparableTo(then.Items)))
		versions[stored.ResourceVersion] = true
		n.restore()
	}
	n.Expect(versions).To(HaveLen(12))
}

func TestSecretsAreEncryptedAndGoWithTheirPod(t *testing.T) {
	n := startNode(t, "secrets")
	ctx := t.Context()
	const password = "a password that is easy to find"
	for _, name := range []string{"stays", "goes"} {
		n.apply(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: $N}, stringData: {password: %q}}`, name, password),
			pod("with-"+name, "volumes: [{name: v, secret: {secretName: "+name+"}}]"))
	}
	n.apply(configMap("plain", "a value that is easy to find"))
	n.allow("", "configmaps")
	n.Expect(errorOf(n.clients.CoreV1().ConfigMaps(n.name).List(ctx, tills))).To(Succeed())
	n.informPods()
	goes := must(n.cluster.Clients.CoreV1().Pods(n.name).Get(ctx, "with-goes", get))(n)
	secret := func(name string) (string, error) {
		secret, err := n.clientsFor(runtime.ContentTypeJSON).CoreV1().Secrets(n.name).Get(ctx, name, get)
		return string(secret.Data["password"]), err
	}
	n.Eventually(secret).WithArguments("goes").Should(Equal(password))
	n.inform(n.clients.CoreV1().RESTClient(), "secrets", &corev1.Secret{}, true, metav1.ListOptions{FieldSelector: "metadata.name=stays"}).stop()
	token := must(n.token(goes))(n)

	n.rebootOffline()
	n.Expect(secret("stays")).To(Equal(password))
	n.Expect(secret("goes")).To(Equal(password))
	n.Expect(n.token(goes)).To(Equal(token))
	written := string(must(os.ReadFile(n.stateFile("store.db")))(n)) + n.logged()
	n.Expect(strings.Contains(written, "a value that is easy to find")).To(BeTrue())
	for _, hidden := range []string{password, base64.StdEncoding.EncodeToString([]byte(password)), token} {
		n.Expect(strings.Contains(written, hidden)).To(BeFalse(), hidden)
	}
	n.Expect(must(os.Stat(n.Config.StateFolder))(n).Mode().Perm()).To(BeEquivalentTo(0o700))

	n.Expect(n.cluster.Clients.CoreV1().Pods(n.name).Delete(ctx, goes.Name, *metav1.NewDeleteOptions(0))).To(Succeed())
	n.Eventually(func() error {
		n.restore()
		n.informPods()
		// That is longer than the hub takes between collections.
		time.Sleep(15 * n.Config.Probe.Interval.Duration)
		n.cut()
		return errorOf(secret("goes"))
	}).Should(beUnavailable)
	n.Expect(secret("stays")).To(Equal(password))
	n.Expect(n.token(goes)).To(Equal("capw-hub-offline-placeholder"))
}

func TestAStoreThatCannotBeTrustedIsNotServed(t *testing.T) {
	n := startNode(t, "damaged")
	read := func() error { return errorOf(n.clients.CoreV1().Nodes().Get(t.Context(), n.name, get)) }
	overwrite := func(file string, change func([]byte) []byte) func() {
		return func() { n.Expect(os.WriteFile(file, change(must(os.ReadFile(file))(n)), 0o600)).To(Succeed()) }
	}
	otherCA := must(kube.NewAuthority())(n).Cert
	for _, test := range []struct {
		logs   string
		change func()
		kept   bool
	}{
		{"", overwrite(n.Config.ClusterCAFile, func(old []byte) []byte { return append(old, otherCA...) }), false},
		{"invalid database", overwrite(n.stateFile("store.db"), func(old []byte) []byte { return make([]byte, len(old)) }), true},
		{"unusable", overwrite(n.stateFile("store.db"), func(old []byte) []byte { return append(old[:8192], bytes.Repeat([]byte{7}, len(old)-8192)...) }), true},
		{"unusable", overwrite(n.stateFile("store.db"), func(old []byte) []byte { return old[:8192] }), true},
		{"is damaged", overwrite(n.stateFile("store.db"), func(old []byte) []byte { return bytes.ReplaceAll(old, []byte("nodepool"), []byte("nodepoom")) }), true},
		{"is not its key", func() { n.Expect(os.Remove(n.stateFile("store.key"))).To(Succeed()) }, true},
		{"its format is version", func() {
			db := must(bbolt.Open(n.stateFile("store.db"), 0, nil))(n)
			n.Expect(errors.Join(db.Update(func(tx *bbolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("version"), []byte("99")) }), db.Close())).To(Succeed())
		}, true},
		{"another cluster or node", overwrite(n.Config.ClusterCAFile, func([]byte) []byte { return must(kube.NewAuthority())(n).Cert }), false},
	} {
		n.restore()
		n.Expect(read()).To(Succeed())
		n.cut()
		n.Expect(read()).To(Succeed())
		n.Process.Kill()
		n.Expect(errors.Join(os.Remove(n.Log), os.RemoveAll(n.stateFile("store.db.unusable")))).To(Succeed())
		test.change()
		n.start()
		n.Expect(n.logged()).To(ContainSubstring(test.logs))
		n.Expect(read()).To(map[bool]OmegaMatcher{true: Succeed(), false: beUnavailable}[test.logs == ""], test.logs)
		n.Expect(errorOf(os.Stat(n.stateFile("store.db.unusable"))) == nil).To(Equal(test.kept), test.logs)
	}
}

func TestALostStoreIsFilledForAClientThatOnlyResumes(t *testing.T) {
	n := startNode(t, "refill")
	n.allow("", "configmaps")
	n.apply(configMap("old", "1"))
	list := must(n.cluster.Clients.CoreV1().ConfigMaps(n.name).List(t.Context(), tills))(n)
	watcher := must(n.clients.CoreV1().ConfigMaps(n.name).Watch(t.Context(), metav1.ListOptions{LabelSelector: tills.LabelSelector, ResourceVersion: list.ResourceVersion}))(n)
	defer watcher.Stop()
	n.apply(configMap("new", "2"))
	n.Eventually(watcher.ResultChan()).Should(Receive(HaveField("Object.Name", "new")))
	n.rebootOffline()
	n.Expect(n.informConfigMaps(runtime.ContentTypeProtobuf, true).values()).To(Equal(map[string]string{"old": "1", "new": "2"}))
}

func TestAFullDiskHoldsNoClientUpAndIsCaughtUpOn(t *testing.T) {
	n := startNode(t, "full")
	n.allow("", "configmaps")
	running := n.informConfigMaps(runtime.ContentTypeProtobuf, true)
	limitFiles := func(size uint64) {
		n.Expect(unix.Prlimit(n.Process.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil)).To(Succeed())
	}
	limitFiles(128 << 10)
	large := strings.Repeat("large ", 40_000)
	n.apply(configMap("large", large))
	n.Eventually(running.values).Should(HaveKey("large"))
	n.Eventually(n.logged).Should(ContainSubstring("The store cannot be written"))

	limitFiles(unix.RLIM_INFINITY)
	n.Eventually(func() bool {
		n.apply(configMap("tick", time.Now().String()))
		return bytes.Contains(must(os.ReadFile(n.stateFile("store.db")))(n), []byte(large))
	}).Should(BeTrue())
	n.rebootOffline()
	n.Expect(n.informConfigMaps(runtime.ContentTypeProtobuf, true).values()).To(HaveKey("large"))
}

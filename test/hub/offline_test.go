package hub

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

var (
	beUnavailable  = MatchError(apierrors.IsServiceUnavailable, "is 503")
	beNotFound     = MatchError(apierrors.IsNotFound, "is 404")
	beUnauthorized = MatchError(apierrors.IsUnauthorized, "is 401")
	beForbidden    = MatchError(apierrors.IsForbidden, "is 403")
	get, create    = metav1.GetOptions{}, metav1.CreateOptions{}
)

func TestAMissIsNeverAnEmptyAnswer(t *testing.T) {
	n := startNode(t, "miss")
	ctx := t.Context()
	n.allow("", "configmaps")
	n.apply(configMap("a", "1"), configMap("b", "1"))
	n.Expect(must(n.clients.NodeV1().RuntimeClasses().List(ctx, metav1.ListOptions{}))(n).Items).To(BeEmpty())
	n.Expect(errorOf(n.clients.CoreV1().ConfigMaps(n.name).Get(ctx, "absent", get))).To(beNotFound)
	page := must(n.clients.CoreV1().ConfigMaps(n.name).List(ctx, metav1.ListOptions{Limit: 1}))(n)
	n.Expect(page.Continue).NotTo(BeEmpty())
	n.Expect(errorOf(n.clients.CoreV1().Secrets(n.name).List(ctx, metav1.ListOptions{}))).To(beForbidden)

	n.rebootOffline()
	maps := n.clients.CoreV1().ConfigMaps(n.name)
	n.Expect(must(n.clients.NodeV1().RuntimeClasses().List(ctx, metav1.ListOptions{}))(n).Items).To(BeEmpty())
	n.Expect(errorOf(n.clients.NodeV1().RuntimeClasses().Get(ctx, "absent", get))).To(beNotFound)
	n.Expect(errorOf(maps.Get(ctx, "absent", get))).To(beNotFound)
	n.Expect(errorOf(maps.List(ctx, metav1.ListOptions{Limit: 1, Continue: page.Continue}))).To(MatchError(apierrors.IsResourceExpired, "is 410"))
	for what, err := range map[string]error{
		"a list that was never finished": errorOf(maps.List(ctx, metav1.ListOptions{})),
		"an object that was never seen":  errorOf(maps.Get(ctx, "b", get)),
		"a refused list":                 errorOf(n.clients.CoreV1().Secrets(n.name).List(ctx, metav1.ListOptions{})),
		"the kubelet's Pods":             errorOf(n.clients.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=miss"})),
		"another selector":               errorOf(n.clients.NodeV1().RuntimeClasses().List(ctx, tills)),
		"a watch":                        errorOf(n.clients.StorageV1().CSIDrivers().Watch(ctx, metav1.ListOptions{})),
	} {
		n.Expect(err).To(beUnavailable, what)
	}
}

func TestACompressedListIsStored(t *testing.T) {
	n := startNode(t, "gzip")
	n.allow("", "configmaps")
	large := strings.Repeat("large ", 40_000)
	n.apply(configMap("a", large))
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, n.Config.URL()+"/api/v1/namespaces/gzip/configmaps?labelSelector=app%3Dtill", nil))(n)
	request.Header.Set("Accept-Encoding", "gzip")
	response, err := must(rest.HTTPClientFor(n.Access()))(n).Do(request)
	n.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	n.Expect(response).To(And(HaveHTTPHeaderWithValue("Content-Encoding", "gzip"), HaveHTTPBody(HavePrefix("\x1f\x8b"))))

	n.rebootOffline()
	n.Expect(must(n.clients.CoreV1().ConfigMaps(n.name).List(t.Context(), tills))(n).Items).To(ConsistOf(HaveField("Data", HaveKeyWithValue("value", large))))
}

func (n *node) token(pod *corev1.Pod, audiences ...string) (string, error) {
	token, err := n.clients.CoreV1().ServiceAccounts(n.name).CreateToken(n.t.Context(), "default", &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		Audiences: audiences, BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	}}, create)
	return token.Status.Token, err
}

func TestOfflineWrites(t *testing.T) {
	n := startNode(t, "writes")
	ctx := t.Context()
	n.apply(pod("till", ""))
	till := n.informPods().GetStore().List()[0].(*corev1.Pod)
	node := must(n.clients.CoreV1().Nodes().Get(ctx, n.name, get))(n)
	lease := must(n.clients.CoordinationV1().Leases(corev1.NamespaceNodeLease).Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: n.name}}, create))(n)
	var token string
	n.Eventually(func() (err error) { token, err = n.token(till); return err }).Should(Succeed())

	n.rebootOffline()
	core, leases := n.clients.CoreV1(), n.clients.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	n.Expect(errorOf(core.Nodes().Create(ctx, node, create))).To(MatchError(apierrors.IsAlreadyExists, "is 409"))
	n.Expect(must(leases.Get(ctx, n.name, get))(n).UID).To(Equal(lease.UID))
	lease.Spec.HolderIdentity = new("offline")
	n.Expect(must(leases.Update(ctx, lease, metav1.UpdateOptions{}))(n).Spec).To(Equal(lease.Spec))
	n.Expect(must(core.Events(n.name).Create(ctx, &corev1.Event{ObjectMeta: metav1.ObjectMeta{Name: "e"}, Reason: "Started"}, create))(n).Reason).To(Equal("Started"))
	n.Expect(must(core.Nodes().PatchStatus(ctx, n.name, []byte(`{"status": {"nodeInfo": {"bootID": "second"}}, "spec": {"unschedulable": true}}`)))(n)).To(
		And(HaveField("Status.NodeInfo.BootID", "second"), HaveField("Spec.Unschedulable", false), HaveField("UID", node.UID)))
	till.Status.Message = "offline"
	n.Expect(errorOf(core.Pods(n.name).UpdateStatus(ctx, till, metav1.UpdateOptions{}))).To(Succeed())
	n.Expect(must(core.Pods(n.name).Get(ctx, "till", get))(n).Status.Message).To(Equal("offline"))
	patch := func(text string) error {
		return errorOf(core.Pods(n.name).Patch(ctx, "till", types.StrategicMergePatchType, []byte(text), metav1.PatchOptions{}, "status"))
	}
	n.Expect(patch(`{"metadata": {"uid": "a-namesake"}, "status": {"message": "x"}}`)).To(MatchError(apierrors.IsConflict, "is 409"))
	n.Expect(patch(`{"status": {"podIPs": 5}}`)).To(MatchError(apierrors.IsBadRequest, "is 400"))
	n.Expect(n.token(till)).To(Equal(token))
	n.Expect(n.token(till, "another")).To(Equal("capw-hub-offline-placeholder"))
	for what, err := range map[string]error{
		"a deletion":        core.Pods(n.name).Delete(ctx, "till", metav1.DeleteOptions{}),
		"a new Pod":         errorOf(core.Pods(n.name).Create(ctx, till, create)),
		"a Node's spec":     errorOf(core.Nodes().Update(ctx, node, metav1.UpdateOptions{})),
		"another Node":      errorOf(core.Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "other"}}, create)),
		"a leader's Lease":  errorOf(n.clients.CoordinationV1().Leases(n.name).Create(ctx, &coordinationv1.Lease{}, create)),
		"an access review":  errorOf(n.clients.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{}, create)),
		"review of a token": errorOf(n.clients.AuthenticationV1().TokenReviews().Create(ctx, &authenticationv1.TokenReview{}, create)),
	} {
		n.Expect(err).To(beUnavailable, what)
	}

	// Nothing was queued, and nothing of it outlives the outage.
	n.restore()
	n.Expect(must(leases.Get(ctx, n.name, get))(n).Spec.HolderIdentity).To(BeNil())
	n.cut()
	n.Expect(must(core.Pods(n.name).Get(ctx, "till", get))(n).Status.Message).To(BeEmpty())
}

func TestAnAnnouncementOutlivesTheHub(t *testing.T) {
	n := startNode(t, "announce")
	ctx := t.Context()
	n.Expect(errorOf(n.clients.CoreV1().Nodes().Get(ctx, n.name, get))).To(Succeed())
	n.cut()
	n.Expect(errorOf(n.clients.CoreV1().Nodes().PatchStatus(ctx, n.name, []byte(`{"metadata": {"annotations": {"example.com/mac": "new"}}}`)))).To(Succeed())
	n.Process.Kill()
	n.start()
	n.restore()
	n.Expect(errorOf(n.clients.CoordinationV1().Leases(corev1.NamespaceNodeLease).Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: n.name}}, create))).To(Succeed())
	n.Expect(must(n.cluster.Clients.CoreV1().Nodes().Get(ctx, n.name, get))(n).Annotations).To(HaveKeyWithValue("example.com/mac", "new"))
}

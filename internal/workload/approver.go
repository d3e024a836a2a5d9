package workload

import (
	"context"
	"fmt"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Held is a request that stays pending. None is ever denied, since another approver may know better.
type Held struct {
	Request string
	Cause   error
}

func (h Held) String() string {
	return fmt.Sprintf("CertificateSigningRequest %s is not approved: %v", h.Request, h.Cause)
}

// NodeNameInUseError says that a certificate for this name would impersonate a Node that exists.
type NodeNameInUseError struct{ Name string }

func (e *NodeNameInUseError) Error() string {
	return "Node " + e.Name + " already exists; delete that Node if its host is gone, or give the Machine another name"
}

// ApproveJoin approves the first client certificate, which the Machine's token asks for under one of the given names.
func (m *Machine) ApproveJoin(ctx context.Context, names []string) ([]Held, error) {
	return m.approve(ctx, serviceAccountPrefix+m.name, func(request *certificatesv1.CertificateSigningRequest) (refusal, err error) {
		nodeName, refusal := checkClientRequest(request, names)
		if refusal != nil {
			return refusal, nil
		}
		var account corev1.ServiceAccount
		if err := m.live.Get(ctx, m.key(), &account); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if account.UID == "" || string(account.UID) != request.Spec.UID {
			return errRevokedToken, nil
		}
		if err := m.live.Get(ctx, client.ObjectKey{Name: nodeName}, &corev1.Node{}); err == nil {
			return &NodeNameInUseError{nodeName}, nil
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
		return nil, m.create(ctx, m.proxyBinding(nodeName), true)
	})
}

// ApproveNode approves a joined node's renewals and serving certificates. It calls findReserved only for the latter.
func (m *Machine) ApproveNode(ctx context.Context, nodeName string, addresses clusterv1.MachineAddresses, findReserved func() (*Reserved, error)) ([]Held, error) {
	return m.approve(ctx, nodeUserPrefix+nodeName, func(request *certificatesv1.CertificateSigningRequest) (refusal, err error) {
		if request.Spec.SignerName != certificatesv1.KubeletServingSignerName {
			_, refusal = checkClientRequest(request, []string{nodeName})
			return refusal, nil
		}
		hosts, refusal := checkServingRequest(request, nodeName, addresses)
		if refusal != nil {
			return refusal, nil
		}
		reserved, err := findReserved()
		if err != nil {
			return nil, err
		}
		if refusal := reserved.check(hosts); refusal != nil {
			return refusal, nil
		}
		return m.checkOtherNodes(ctx, nodeName, hosts)
	})
}

func (m *Machine) approve(ctx context.Context, user string, check func(*certificatesv1.CertificateSigningRequest) (refusal, err error)) ([]Held, error) {
	requests, err := m.requestsFrom(ctx, user)
	if err != nil {
		return nil, err
	}
	var held []Held
	for i := range requests {
		request := &requests[i]
		if !awaitsApproval(request) {
			continue
		}
		refusal, err := check(request)
		if err != nil {
			return nil, err
		}
		if refusal != nil {
			held = append(held, Held{request.Name, refusal})
			continue
		}
		request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{
			Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue,
			Reason: "CAPWApprove", Message: "The request matches its Machine.",
		}}
		if err := m.live.SubResource("approval").Update(ctx, request); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		ctrl.LoggerFrom(ctx).Info("Approved a certificate request", "request", request.Name, "signer", request.Spec.SignerName)
	}
	return held, nil
}

func (m *Machine) requestsFrom(ctx context.Context, user string) ([]certificatesv1.CertificateSigningRequest, error) {
	var requests certificatesv1.CertificateSigningRequestList
	err := m.cached.List(ctx, &requests, client.MatchingFields{usernameIndex: user})
	return requests.Items, err
}

// awaitsApproval is true of a kubelet's request that nobody has approved, denied or failed.
func awaitsApproval(request *certificatesv1.CertificateSigningRequest) bool {
	signer := request.Spec.SignerName
	return len(request.Status.Conditions) == 0 &&
		(signer == certificatesv1.KubeAPIServerClientKubeletSignerName || signer == certificatesv1.KubeletServingSignerName)
}

package workload

import (
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

// Notice is a cloud's word that it will end or restart a VM, as its node has reported it.
type Notice struct {
	// Reason is the node's, and empty if there is no notice.
	Reason string
	// Time is zero for an event that has begun.
	Time time.Time
}

var noticeTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// NoticeOf reads the condition that the script's notices.ps1 writes.
func NoticeOf(node *corev1.Node) Notice {
	for _, condition := range node.Status.Conditions {
		if condition.Type == bootstrapv1.InterruptionCondition && condition.Status == corev1.ConditionTrue {
			at, _ := time.Parse(time.RFC3339, noticeTime.FindString(condition.Message))
			return Notice{Reason: condition.Reason, Time: at}
		}
	}
	return Notice{}
}

// trimmed is the least from which NoticeOf reads the same.
func (n Notice) trimmed() []corev1.NodeCondition {
	if n.Reason == "" {
		return nil
	}
	return []corev1.NodeCondition{{Type: bootstrapv1.InterruptionCondition, Status: corev1.ConditionTrue, Reason: n.Reason, Message: n.Time.Format(time.RFC3339)}}
}

package workload

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

const (
	reportKey      = "report"
	maxReportBytes = 64 << 10
	// A snapshot is the logs of a node that is at work, has failed or is not Ready. The package evidence opens it.
	snapshotKey      = "snapshot"
	maxSnapshotBytes = 256 << 10

	// The limits of bootstrapv1.Progress.
	maxMessage = 1024
	maxLogTail = 4096
	maxSteps   = 128
)

// ErrInvalidReport says that the node wrote something that the script never would. It quotes none of it.
var ErrInvalidReport = errors.New("the node's report is malformed")

var (
	stepName = regexp.MustCompile(`^[A-Za-z0-9/-]{1,128}$`)
	// A JSON Web Token, plain or in base64.
	tokenLike = regexp.MustCompile(`(eyJ[\w-]{8,}(\.[\w-]*)*|ZXlK[A-Za-z0-9+/]{16,}=*)`)
	states    = []bootstrapv1.ProgressState{
		bootstrapv1.ProgressRunning, bootstrapv1.ProgressRebooting, bootstrapv1.ProgressFailed, bootstrapv1.ProgressDone,
	}
)

// Report returns the node's latest report, or nil if there is none.
func (m *Machine) Report(ctx context.Context) (*bootstrapv1.Progress, error) {
	var configMap corev1.ConfigMap
	if err := m.cached.Get(ctx, m.key(), &configMap); err != nil || configMap.Data[reportKey] == "" {
		return nil, client.IgnoreNotFound(err)
	}
	return parseReport(configMap.Data[reportKey])
}

// Snapshot returns the last that the node has put into its Secret, or nil.
func (m *Machine) Snapshot(ctx context.Context) ([]byte, error) {
	var secret corev1.Secret
	if err := m.live.Get(ctx, m.key(), &secret); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if len(secret.Data[snapshotKey]) > maxSnapshotBytes {
		return nil, errors.New("the node's snapshot is larger than any that the script sends")
	}
	return secret.Data[snapshotKey], nil
}

// parseReport makes untrusted text fit for a status and a terminal.
func parseReport(text string) (*bootstrapv1.Progress, error) {
	var report bootstrapv1.Progress
	if len(text) > maxReportBytes || json.Unmarshal([]byte(text), &report) != nil || !isStepName(report.Step) || !slices.Contains(states, report.State) {
		return nil, ErrInvalidReport
	}
	// Cuts keep whole words and lines, since capw knows some secrets only by what stands before or after them.
	if report.Message = Printable(report.Message); len(report.Message) > maxMessage {
		report.Message = report.Message[:max(0, strings.LastIndexAny(report.Message[:maxMessage+1], " \t\n"))]
	}
	if report.LogTail = Printable(report.LogTail); len(report.LogTail) > maxLogTail {
		_, report.LogTail, _ = strings.Cut(report.LogTail[len(report.LogTail)-maxLogTail-1:], "\n")
	}
	report.Steps = slices.DeleteFunc(report.Steps, func(s bootstrapv1.StepTime) bool { return !isStepName(s.Name) || s.Seconds < 0 })
	report.Steps = report.Steps[:min(len(report.Steps), maxSteps)]
	return &report, nil
}

func isStepName(name string) bool { return stepName.MatchString(name) && !tokenLike.MatchString(name) }

// Printable takes control characters and tokens out of text that a node may have written.
func Printable(text string) string {
	text = strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return -1
	}, text)
	return tokenLike.ReplaceAllString(text, "[hidden]")
}

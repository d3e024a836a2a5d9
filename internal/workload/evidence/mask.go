package evidence

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

// Hidden stands where a secret was.
const Hidden = "[hidden]"

var (
	// The whole sequence goes, where Printable would leave all but its first byte.
	terminalCodes = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]`)
	// Each keeps its groups, and hides the rest of its match.
	secretShapes = []*regexp.Regexp{
		regexp.MustCompile(`(://)[^\s/:@]*:[^\s/]+(@)`),
		regexp.MustCompile(`((?i:bearer|basic) )[\w.~+/=-]{16,}`),
		regexp.MustCompile(`((?i:password|passwd|pwd|token|sig|signature|client_?secret|access_?key|api_?key)(?:=|\\?"\s*:\s*))(?:\\?"[^"\n]*"?|'[^'\n]*'?|[^\s&;,"']+)`),
		regexp.MustCompile(`(k8s-aws-v1\.)[\w-]+`),
		regexp.MustCompile(`(-----BEGIN [A-Z ]*PRIVATE KEY-----)(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|\z)`),
		// A cut may have taken a key's first line. The script puts a time before each.
		regexp.MustCompile(`(?m)(^)(?:(?:\S+Z )?[A-Za-z0-9+/=]+\n)+((?:\S+Z )?-----END [A-Z ]*PRIVATE KEY-----)`),
	}
)

// Mask makes a node's text fit for a terminal and for a stranger. Its zero value knows secrets only by their shape.
type Mask struct{ known *strings.Replacer }

// NewMask also hides some values: whole, in base64, and line by line, as programs print them.
func NewMask(secrets [][]byte) Mask {
	var forms []string
	for _, secret := range secrets {
		forms = append(forms, base64.RawStdEncoding.EncodeToString(secret))
		for line := range strings.Lines(workload.Printable(string(secret))) {
			forms = append(forms, strings.TrimSpace(line))
		}
	}
	// The first that matches wins, so one that begins another must come after it.
	slices.SortFunc(forms, func(a, b string) int { return len(b) - len(a) })
	const shortest = 4
	var pairs []string
	for _, form := range forms {
		if len(form) >= shortest {
			pairs = append(pairs, form, Hidden)
		}
	}
	return Mask{strings.NewReplacer(pairs...)}
}

// Clean removes control codes first, since one could split a secret.
func (m Mask) Clean(text string) string {
	text = workload.Printable(terminalCodes.ReplaceAllString(text, ""))
	if m.known != nil {
		text = m.known.Replace(text)
	}
	for _, shape := range secretShapes {
		text = shape.ReplaceAllString(text, "${1}"+Hidden+"${2}")
	}
	return text
}

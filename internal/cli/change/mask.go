package change

import (
	"regexp"

	"github.com/capw-project/cluster-api-provider-windows/internal/workload/evidence"
)

const hidden = evidence.Hidden

// No Secret's value gets as far as these. They are for what people write into hooks, files and URLs, and keep their first group.
var inlineSecrets = []*regexp.Regexp{
	regexp.MustCompile(`((?i:password|passwd|secret|token|api_?key)["']?[ \t]*[:=][ \t]*)(?:"[^"\n]*"|'[^'\n]*'|[^\s,;]+)`),
	regexp.MustCompile(`((?i:ConvertTo-SecureString)[^'"\n]*)(?:"[^"\n]*"|'[^'\n]*')`),
	regexp.MustCompile(`(https?://[^\s?"']+\?)[^\s"']+`),
}

// secretField matches the path of another provider's field that holds a secret, and not of one that names a Secret.
var secretField = regexp.MustCompile(`(?i)(password|passwd|token|clientSecret|api_?key)\]?$|protectedSettings`)

func masked(text string) string {
	text = evidence.Mask{}.Clean(text)
	for _, shape := range inlineSecrets {
		text = shape.ReplaceAllString(text, "${1}"+hidden)
	}
	return text
}

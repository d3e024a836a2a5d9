package released

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
)

// Publish is the source of the sample mirror. Each file holds its own path, and has a checksum file.
func Publish(w http.ResponseWriter, r *http.Request) {
	content := r.URL.Path
	if file, _, isChecksum := strings.Cut(content, ".sha256"); isChecksum {
		content = fmt.Sprintf("%x\n", sha256.Sum256([]byte(file)))
	}
	// The caller may have left.
	_, _ = w.Write([]byte(content))
}

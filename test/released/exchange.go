package released

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// Exchange is a request that a released hub answered from its store.
type Exchange struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	Accept string `json:"accept"`
	Body   string `json:"body,omitempty"`
	Answer Answer `json:"answer"`
}

// Answer has only a hash of the body, which may be a token.
type Answer struct {
	Status      int    `json:"status"`
	ContentType string `json:"contentType"`
	SHA256      string `json:"sha256"`
}

// Ask sends the request to a hub.
func (e *Exchange) Ask(ctx context.Context, client *http.Client, hub string) (Answer, error) {
	request, err := http.NewRequestWithContext(ctx, e.Method, hub+e.Path, bytes.NewBufferString(e.Body))
	if err != nil {
		return Answer{}, err
	}
	request.Header.Set("Accept", e.Accept)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return Answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	// The order of keys and the spacing mean nothing.
	var value any
	if err == nil && json.Unmarshal(body, &value) == nil {
		body, err = json.Marshal(value)
	}
	return Answer{response.StatusCode, response.Header.Get("Content-Type"), fmt.Sprintf("%x", sha256.Sum256(body))}, err
}

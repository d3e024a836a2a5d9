package evidence

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

func packed(g Gomega, parts ...string) []byte {
	data, err := pack([]byte(strings.Join(parts, "\x00")))
	g.Expect(err).NotTo(HaveOccurred())
	return data
}

func TestANodeChoosesNeitherNamesNorSizes(t *testing.T) {
	g := NewWithT(t)
	g.Expect(OpenSnapshot(packed(g, "../../.bashrc", "a", `C:\a.log`, "b", "nul.log", "c", "kubelet", "d", "kubelet.log", "e", BootstrapLog, "f", "half"))).
		To(Equal(Files{"kubelet.log": "e", BootstrapLog: "f"}))
	g.Expect(OpenSnapshot(packed(g, BootstrapLog, strings.Repeat("a", maxUnpackedBytes)))).Error().To(MatchError(ContainSubstring("more than 16 MiB")))
	whole := packed(g, BootstrapLog, "a")
	for _, damaged := range [][]byte{nil, []byte("text"), whole[:len(whole)-5]} {
		g.Expect(OpenSnapshot(damaged)).Error().To(MatchError(ContainSubstring("damaged")))
	}
}

func TestSecretsAreMasked(t *testing.T) {
	g, mask := NewWithT(t), NewMask([][]byte{[]byte("marker"), []byte("marker-and-more"), []byte("first-line\r\n  second-line\r\n}")})
	for text, want := range map[string]string{
		"a marker-and-more b": "a [hidden] b",
		"mar\x1b[0mk\x00er":   "[hidden]",
		"second-line }":       "[hidden] }",
		base64.StdEncoding.EncodeToString([]byte("marker")):                       "[hidden]",
		"via http://user:p@ss@proxy:3128/a":                                       "via http://[hidden]@proxy:3128/a",
		"https://a/b?sv=1&sig=abc%3D&se=2":                                        "https://a/b?sv=1&sig=[hidden]&se=2",
		"X-Amz-Security-Token=abc X-Amz-Signature=abc":                            "X-Amz-Security-Token=[hidden] X-Amz-Signature=[hidden]",
		`{"Password": "a b", "user": "c"}`:                                        `{"Password": [hidden], "user": "c"}`,
		"Authorization: Bearer 0123456789abcdef":                                  "Authorization: Bearer [hidden]",
		"eyJhbGciOiJSUzI1NiJ9.e30.abc k8s-aws-v1.aHR0cHM":                         "[hidden] k8s-aws-v1.[hidden]",
		"-----BEGIN EC PRIVATE KEY-----\nabc\n-----END EC PRIVATE KEY-----\nnext": "-----BEGIN EC PRIVATE KEY-----[hidden]\nnext",
		"\x1b]0;title\a\u009b2J\u202eok\r\n":                                      "]0;title2Jok\n",
	} {
		g.Expect(mask.Clean(text)).To(Equal(want))
	}
	const usual = `E0101 "Failed" secret="shop/db" err="Get \"https://10.0.0.1:6443/api\": token has expired" image="a/b@sha256:00"`
	g.Expect(mask.Clean(usual)).To(Equal(usual))
}

func TestWhatACloudGivesIsBounded(t *testing.T) {
	g, noise := NewWithT(t), make([]byte, maxScreenshotBytes+1)
	_, _ = rand.Read(noise)
	console := strings.Repeat("capw: earlier\r\n", 10_000) + "\x1b[2Jcapw: No report, password=marker\r\nSAC>"
	kept := OfCloud([]byte(console), noise, nil)
	g.Expect(kept.Parts()).To(ConsistOf("console"))
	g.Expect(len(kept[consoleKey])).To(BeNumerically("~", maxConsoleBytes, 20))
	g.Expect(string(kept[consoleKey])).NotTo(ContainSubstring("marker"))
	g.Expect(kept.ScriptSays()).To(Equal("No report, password=[hidden]"))
	g.Expect(kept.Trouble()).To(ContainSubstring("more than 512 KiB"))
	g.Expect(OfCloud(nil, nil, errors.New(strings.Repeat("a", 1<<20))).Trouble()).To(HaveLen(maxTroubleBytes))

	bitmap := append([]byte("BM"), make([]byte, 3<<20)...)
	name, image, err := OfCloud(nil, bitmap, nil).Screenshot()
	g.Expect([]any{name, len(image), err}).To(Equal([]any{"screenshot.bmp", len(bitmap), nil}))
	g.Expect(OfCloud(nil, []byte("<html>"), nil).Screenshot()).Error().To(MatchError(ContainSubstring("no PNG")))
}

func TestAKubeletCanNeitherRedirectNorFlood(t *testing.T) {
	g := NewWithT(t)
	var followed atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.TrimPrefix(r.URL.Path, "/api/v1/nodes/win/proxy/logs/") {
		case "long/long.log":
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(strings.Repeat("a line\n", 1<<20)+"last\n"))
		case "empty/empty.log":
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(""))
		case "moved/moved.log":
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		case "/elsewhere":
			followed.Store(true)
		case "angry/angry.log":
			w.WriteHeader(http.StatusInternalServerError)
			fallthrough
		case "endless/endless.log":
			for err := error(nil); err == nil; {
				_, err = w.Write([]byte(strings.Repeat("\x1b[2Jmore\n", 1000)))
			}
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	kubelet, err := NewKubelet(&rest.Config{Host: server.URL, BearerToken: "mine", Timeout: time.Minute}, "win")
	g.Expect(err).NotTo(HaveOccurred())
	ctx, size := t.Context(), func(text string) int { return len(text) }

	g.Expect(kubelet.Log(ctx, "long")).To(And(HavePrefix("[cut]\na line\n"), HaveSuffix("\nlast\n"), WithTransform(size, BeNumerically("~", maxLogBytes, 20))))
	g.Expect(kubelet.Log(ctx, "endless")).To(WithTransform(size, BeNumerically("~", maxLogBytes, 20)))
	g.Expect(kubelet.Log(ctx, "empty")).To(BeEmpty())
	g.Expect(kubelet.Log(ctx, "absent")).To(BeEmpty())
	g.Expect(kubelet.Log(ctx, "angry")).Error().To(MatchError(MatchRegexp(`^[ -~]{50,600}$`)))
	g.Expect(kubelet.Log(ctx, "moved")).Error().To(MatchError(ContainSubstring("status 302")))
	g.Expect(followed.Load()).To(BeFalse())
}

func TestAKeyWhoseStartWasCutOffIsHidden(t *testing.T) {
	const end = "-----END RSA PRIVATE KEY-----\n"
	g := NewWithT(t)
	g.Expect(Mask{}.Clean("[cut]\nmarker+/1\nmarker==\n" + end + "next")).To(Equal("[cut]\n[hidden]" + end + "next"))
	g.Expect(Mask{}.Clean("2026-01-02T03:04:05Z marker\n2026-01-02T03:04:05Z " + end)).NotTo(ContainSubstring("marker"))
}

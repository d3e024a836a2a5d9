package workload

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"
)

const testToken = "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJtYXJrZXIifQ.c2lnbmF0dXJl"

func TestReportIsCleaned(t *testing.T) {
	g := NewWithT(t)
	report, err := parseReport(fmt.Sprintf(`{"step":"preJoin/a","state":"Failed","message":"\u001b[2Jbad %s %s","logTail":"%s\r\nlast"}`,
		testToken, base64.StdEncoding.EncodeToString([]byte(testToken)), strings.Repeat("é", 5000)))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(report.Message).To(Equal("[2Jbad [hidden] [hidden]"))
	g.Expect(report.LogTail).To(Equal("last"))

	for _, text := range []string{"null", "[]", `{"step":"a","state":"Fine"}`, `{"step":"a b","state":"Done"}`, `{"step":"a","state":"Done","steps":1}`} {
		g.Expect(parseReport(text)).Error().To(MatchError(ErrInvalidReport), text)
	}
}

func FuzzReportFitsTheStatus(f *testing.F) {
	f.Add(`{"step":"host","state":"Running","steps":[{"name":"a","seconds":1},{"name":"","seconds":-1}]}`)
	f.Add(`{"step":"a","state":"Failed","message":"` + strings.Repeat("é", 2000) + `","logTail":"` + strings.Repeat("😀", 2000) + `x"}`)
	f.Add(`{"step":"a","state":"Done","steps":[` + strings.Repeat(`{"name":"a"},`, 200) + `{}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		report, err := parseReport(text)
		if err != nil {
			return
		}
		shown := report.Message + "\n" + report.LogTail
		if len(report.Message) > maxMessage || len(report.LogTail) > maxLogTail || len(report.Steps) > maxSteps || !utf8.ValidString(shown) || strings.ContainsAny(shown, "\x1b\r\x00") {
			t.Fatalf("%+v", report)
		}
		for _, step := range report.Steps {
			if step.Name == "" || step.Seconds < 0 {
				t.Fatalf("%+v", step)
			}
		}
	})
}

// A log may have the token anywhere, and what is cut off or stripped round it must not bring it to light.
func FuzzTokenStaysHidden(f *testing.F) {
	f.Add("Bearer ", "\r\n", uint16(0))
	f.Add("\x1b[0m", strings.Repeat("x", maxLogTail-20), uint16(7))
	f.Add("eyJ0123456789.", ".", uint16(0))
	f.Add("ZXlK0123456789abcdef", "", uint16(0))
	f.Fuzz(func(t *testing.T, before, after string, split uint16) {
		signature, at := testToken[strings.LastIndex(testToken, ".")+1:], int(split)%len(testToken)
		text := before + testToken[:at] + "\x00" + testToken[at:] + after
		encoded, _ := json.Marshal(map[string]string{"step": "a", "state": "Failed", "message": text, "logTail": text})
		report, err := parseReport(string(encoded))
		if err == nil && !strings.Contains(Printable(before+after), signature) && strings.Contains(report.Message+"\n"+report.LogTail, signature) {
			t.Fatalf("%+v", report)
		}
	})
}

// Whoever shows a report knows some secrets only by what stands before or after them.
func TestACutLeavesNoHalfOfASecret(t *testing.T) {
	g, filler := NewWithT(t), strings.Repeat("é", (maxLogTail-8)/2)
	encoded, err := json.Marshal(map[string]string{
		"step": "a", "state": "Failed", "logTail": "password=marker\n" + filler,
		"message": strings.Repeat("x", maxMessage-20) + " https://user:marker@example.com",
	})
	g.Expect(err).NotTo(HaveOccurred())
	report, err := parseReport(string(encoded))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(report.LogTail).To(Equal(filler))
	g.Expect(report.Message).To(Equal(strings.Repeat("x", maxMessage-20)))
}

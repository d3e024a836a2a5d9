package ec2sim

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

const (
	// Account is moto's default.
	Account = "123456789012"
	// OtherAccount has nothing in it.
	OtherAccount = "210987654321"

	userARN = "arn:aws:iam::" + Account + ":user/capw"
)

var (
	user     = aws.Credentials{AccessKeyID: "simulated-access-key", SecretAccessKey: "simulated-secret-key"}
	role     = aws.Credentials{AccessKeyID: "simulated-role-key", SecretAccessKey: "simulated-role-secret", SessionToken: "simulated-session"}
	stranger = aws.Credentials{AccessKeyID: "simulated-other-access-key", SecretAccessKey: "simulated-other-secret-key"}

	authorization = regexp.MustCompile(`Credential=([^/]+)/\d+/([^/]+)/([^/]+)/aws4_request, SignedHeaders=([^,]+),`)
)

// authenticate signs a request again. A key that the account lacks has no secret, so its signature differs too.
func authenticate(r *http.Request, body []byte) (service, region string, ok bool) {
	parts := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if parts == nil {
		return "ec2", "", false
	}
	region, service = parts[2], parts[3]
	again := &http.Request{Method: r.Method, URL: &url.URL{Scheme: "http", Host: r.Host, Path: r.URL.Path}, Header: http.Header{}, ContentLength: r.ContentLength}
	for name := range strings.SplitSeq(parts[4], ";") {
		if name != "host" && name != "content-length" {
			again.Header.Set(name, r.Header.Get(name))
		}
	}
	key, known := map[string]aws.Credentials{user.AccessKeyID: user, role.AccessKeyID: role, stranger.AccessKeyID: stranger}[parts[1]]
	at, err := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
	if err == nil {
		err = v4.NewSigner().SignHTTP(r.Context(), key, again, fmt.Sprintf("%x", sha256.Sum256(body)), service, region, at)
	}
	return service, region, known && err == nil && again.Header.Get("Authorization") == r.Header.Get("Authorization")
}

// OtherCredentials are those of OtherAccount.
func OtherCredentials() map[string][]byte {
	return map[string][]byte{"AccessKeyID": []byte(stranger.AccessKeyID), "SecretAccessKey": []byte(stranger.SecretAccessKey)}
}

func accountOf(r *http.Request) string {
	if strings.Contains(r.Header.Get("Authorization"), "Credential="+stranger.AccessKeyID+"/") {
		return OtherAccount
	}
	return Account
}

func rejectCredentials(service string) reply {
	switch service {
	case "ssm", quotaService:
		return refuse(service, http.StatusBadRequest, "UnrecognizedClientException", "The security token included in the request is invalid.")
	case "sts":
		return refuse(service, http.StatusForbidden, "InvalidClientTokenId", "The security token included in the request is invalid.")
	default:
		return refuse(service, http.StatusUnauthorized, "AuthFailure", "AWS was not able to validate the provided access credentials")
	}
}

// assumeRole holds to a trust policy, which moto does not.
func assumeRole(r *http.Request, form url.Values) reply {
	isChained := form.Get("RoleArn") == ChainedRoleARN && r.Header.Get("X-Amz-Security-Token") == role.SessionToken
	if seconds, _ := strconv.Atoi(form.Get("DurationSeconds")); isChained && seconds > 3600 {
		return refuse("sts", http.StatusBadRequest, "ValidationError", "The requested DurationSeconds exceeds the 1 hour session limit for roles assumed by role chaining.")
	}
	if !isChained && (form.Get("RoleArn") != RoleARN || form.Get("ExternalId") != ExternalID) {
		return refuse("sts", http.StatusForbidden, "AccessDenied", "User: "+userARN+" is not authorized to perform: sts:AssumeRole on resource: "+form.Get("RoleArn"))
	}
	return reply{http.StatusOK, fmt.Appendf(nil, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>`+
		`<SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`,
		role.AccessKeyID, role.SecretAccessKey, role.SessionToken, time.Now().Add(15*time.Minute).UTC().Format(time.RFC3339))}
}

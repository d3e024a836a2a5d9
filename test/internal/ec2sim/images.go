package ec2sim

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
)

// ArmAMI is Windows, but not on x86-64.
const ArmAMI = "ami-00000000000000a64"

// RetiredAMI was the default image until AWS made it private.
const RetiredAMI = "ami-2022000000000001d"

const linuxAMI = "ami-00000000000000001"

var (
	builds     = map[string]string{"2019": "17763", "2022": "20348", "2025": "26100"}
	defaultAMI = AMI("2022", "Core", "Base")
	// The parameter of an EKS image without /image_id holds JSON, which is not simulated.
	parameterName = regexp.MustCompile(`^/aws/service/ami-windows-latest/Windows_Server-(2019|2022|2025)-English-(Core|Full)-(?:(Base)|(EKS)_Optimized-1\.3[0-6]/image_id)$`)
)

// AMI is the ID of a stock image. Kubernetes 1.30 to 1.36 share one of the variant EKS.
func AMI(release, installation, variant string) string {
	sum := sha256.Sum256([]byte(installation + variant))
	return fmt.Sprintf("ami-%s0%x", release, sum[:6])
}

func buildOf(ami string) string { return builds[ami[len("ami-"):][:4]] }

// catalog is in the form of moto's MOTO_AMIS_PATH.
func catalog() ([]byte, error) {
	var images []map[string]any
	add := func(id string, platform any, architecture string) {
		images = append(images, map[string]any{
			"ami_id": id, "name": id, "platform": platform, "architecture": architecture,
			"owner_id": amazonAccount, "public": true, "root_device_type": "ebs", "virtualization_type": "hvm",
		})
	}
	add(linuxAMI, nil, "x86_64")
	add(ArmAMI, "windows", "arm64")
	for release := range builds {
		for _, installation := range []string{"Core", "Full"} {
			add(AMI(release, installation, "Base"), "windows", "x86_64")
			add(AMI(release, installation, "EKS"), "windows", "x86_64")
		}
	}
	return json.Marshal(images)
}

func (e *EC2) getParameter(body []byte) reply {
	var request struct{ Name string }
	if err := json.Unmarshal(body, &request); err != nil {
		return refuse("ssm", http.StatusBadRequest, "SerializationException", err.Error())
	}
	parts := parameterName.FindStringSubmatch(request.Name)
	if parts == nil {
		return refuse("ssm", http.StatusBadRequest, "ParameterNotFound", "")
	}
	return reply{http.StatusOK, fmt.Appendf(nil, `{"Parameter":{"Name":%q,"Type":"String","Value":%q}}`, request.Name, e.latestOf(AMI(parts[1], parts[2], parts[3]+parts[4])))}
}

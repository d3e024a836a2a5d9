package directory

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-ldap/ldap/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

// Mark is in the description of each account that CAPW makes. It has enough to retire one whose Record is lost.
type Mark struct {
	Namespace string `json:"namespace"`
	Machine   string `json:"machine"`
	Cluster   string `json:"cluster"`
	// ID is the config's. It is random, and alone tells whose an account is.
	ID string `json:"id"`
	// Management is the ManagementID of the cluster that has the Machine.
	Management string                    `json:"management"`
	OnDelete   bootstrapv1.AccountPolicy `json:"onDelete"`
}

// Accounts outlive releases, so this must go on matching.
var markPattern = regexp.MustCompile(`Made by CAPW for Machine ([a-z0-9-]+)/(\S+) of Cluster (\S+), ID (\S+), management cluster (\S+), onDelete (Delete|Disable|Keep)\b`)

func (m Mark) description() string {
	return fmt.Sprintf("Made by CAPW for Machine %s/%s of Cluster %s, ID %s, management cluster %s, onDelete %s", m.Namespace, m.Machine, m.Cluster, m.ID, m.Management, m.OnDelete)
}

// markOf is zero for an entry without one.
func markOf(entry *ldap.Entry) Mark {
	parts := markPattern.FindStringSubmatch(entry.GetEqualFoldAttributeValue("description"))
	if parts == nil {
		return Mark{}
	}
	return Mark{Namespace: parts[1], Machine: parts[2], Cluster: parts[3], ID: parts[4], Management: parts[5], OnDelete: bootstrapv1.AccountPolicy(parts[6])}
}

// ManagementID tells a management cluster from others. It outlasts the namespaces of its Machines.
func ManagementID(ctx context.Context, live client.Reader) (string, error) {
	var system corev1.Namespace
	if err := live.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return "", fmt.Errorf("cannot tell which management cluster this is: %w", err)
	}
	return string(system.UID), nil
}

// Marked returns a management cluster's accounts, but for those that are as their onDelete would leave them.
func (s *Session) Marked(management string) (found []Computer, err error) {
	// Active Directory ends an answer without pages at 1,000 entries.
	result, err := s.conn.SearchWithPaging(&ldap.SearchRequest{
		BaseDN: s.root, Scope: ldap.ScopeWholeSubtree, Attributes: computerAttributes,
		Filter: "(&(objectClass=computer)(description=*" + ldap.EscapeFilter(management) + "*))",
	}, 500)
	if err != nil {
		return nil, failure(err, "search "+s.root, "check that "+s.user+" may read it")
	}
	for _, entry := range result.Entries {
		mark := markOf(entry)
		// Flags that cannot be read count as enabled.
		flags, _ := strconv.Atoi(entry.GetEqualFoldAttributeValue("userAccountControl"))
		isDue := mark.OnDelete == bootstrapv1.AccountDelete || (mark.OnDelete == bootstrapv1.AccountDisable && flags&disabled == 0)
		if isDue && mark.Management == management {
			name := strings.TrimSuffix(entry.GetEqualFoldAttributeValue("sAMAccountName"), "$")
			found = append(found, Computer{Mark: mark, Name: name, GUID: entry.GetEqualFoldRawAttributeValue("objectGUID")})
		}
	}
	return found, nil
}

// UpdateMark brings the mark of a computer's account up to date, if that exists.
func (s *Session) UpdateMark(c Computer) error {
	entry, err := s.own(c)
	if entry == nil {
		return err
	}
	return s.writeMark(entry, c.Mark)
}

func (s *Session) writeMark(entry *ldap.Entry, mark Mark) error {
	if markOf(entry) == mark {
		return nil
	}
	change := ldap.NewModifyRequest(entry.DN, nil)
	change.Replace("description", []string{markPattern.ReplaceAllLiteralString(entry.GetEqualFoldAttributeValue("description"), mark.description())})
	return failure(s.conn.Modify(change), "write the description of "+entry.DN, "give "+s.user+" that right")
}

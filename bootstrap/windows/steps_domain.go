package windows

import (
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/plan"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/dn"
)

// CorrectedLoginKey is where, in the payload's Secret, a node that joins a domain by itself finds a later login than
// its payload has. The payload cannot change, since the user data has its hash.
const CorrectedLoginKey = "domain"

// DomainLogin encodes a login as the script reads it.
func DomainLogin(username, password string) ([]byte, error) {
	return plan.IndentedJSON(plan.Table{"username": []byte(username), "password": []byte(password)})
}

type domainAction struct {
	Name   string   `json:"name"`
	OU     string   `json:"ou"`
	Root   string   `json:"root"`
	Groups []string `json:"groups"`
	// Computer is empty if the host keeps its name.
	Computer string `json:"computer"`
}

type accountAction struct {
	Name string `json:"name"`
}

type accountPasswordAction accountAction

// domainSteps come before the first restart.
func (n *node) domainSteps(p *plan.Plan) []plan.Step {
	domain := n.Spec.Domain
	if domain.Name == "" {
		return nil
	}
	var action any = accountAction{Name: domain.Name}
	username, password := "", n.ComputerPassword
	if !settings.HasDirectory(&n.Spec) {
		username, password = n.contents().Login(domain.SecretRef)
		byItself := domainAction{Name: domain.Name, OU: domain.OU, Root: dn.OfDomain(domain.Name), Groups: append([]string{}, domain.Groups...)}
		if len(n.renameSteps()) > 0 {
			byItself.Computer = n.name
		}
		action = byItself
	}
	login, err := DomainLogin(username, password)
	p.Fail(err)
	p.Needs("domain.ps1")
	p.Enclosures = append(p.Enclosures, plan.File{Path: "domain.json", Template: string(login)})
	return []plan.Step{{Name: "domain", When: plan.Once, IsPersonal: true, Do: action}}
}

// accountPasswordSteps come after it.
func (n *node) accountPasswordSteps() []plan.Step {
	if !settings.HasDirectory(&n.Spec) {
		return nil
	}
	return []plan.Step{{Name: "domain-password", When: plan.Once, IsPersonal: true, Do: accountPasswordAction{Name: n.Spec.Domain.Name}}}
}

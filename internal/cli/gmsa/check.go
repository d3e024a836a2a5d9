package gmsa

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/text"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/check"
	"github.com/capw-project/cluster-api-provider-windows/internal/directory"
)

// NameTheDirectory is the fix for a command that has none.
const NameTheDirectory = "give --url, --username and --password-file"

// Checker finds out whether pods on a pool can run as a gMSA. It creates nothing.
type Checker struct {
	Use

	Pool     *Pool
	Workload client.Client
	// Distribution is asked only if it matters.
	Distribution func(context.Context) (bootstrapv1.Distribution, error)
	// Directory is nil if there is no way into it. IsManagers is true if it is the pool's own.
	Directory  *directory.Access
	IsManagers bool
	// PluginUser is the user whose login a plugin fetches. It may be empty.
	PluginUser string

	results []check.Result
	session *directory.Session
	account *directory.GMSA
	spec    *credentialSpec
}

// Run returns an error only if it is interrupted.
func (c *Checker) Run(ctx context.Context) ([]check.Result, error) {
	if c.checkDirectory(ctx); c.session != nil {
		defer c.session.Close()
	}
	c.checkSpec(ctx)
	hasWebhooks := c.checkWebhooks(ctx)
	for _, user := range c.ServiceAccounts {
		if mayUse := c.checkRight(ctx, user); mayUse && hasWebhooks && c.spec != nil {
			c.tryPod(ctx, user)
		}
	}
	c.checkNodes(ctx)
	return c.results, ctx.Err()
}

func (c *Checker) say(name string, outcome check.Outcome, format string, args ...any) {
	c.results = append(c.results, check.Result{Pool: c.Pool.Name, Check: name, Outcome: outcome, Message: text.Flat(fmt.Sprintf(format, args...))})
}

// directoryFailed fails a check for what the directory refuses. One that cannot be asked from here may still serve the manager.
func (c *Checker) directoryFailed(name string, err error) {
	if errors.As(err, new(*directory.Refusal)) {
		c.say(name, check.Fail, "%v", err)
	} else {
		c.say(name, check.Skipped, "%v", err)
	}
}

func (c *Checker) checkDirectory(ctx context.Context) {
	const name = "directory"
	if c.Directory == nil {
		c.say(name, check.Skipped, "the pool has no domain.directory; %s", NameTheDirectory)
		return
	}
	var err error
	if c.session, err = new(directory.Dialer).Open(ctx, *c.Directory); err == nil {
		c.account, err = c.session.GMSA(c.Account)
	}
	if err != nil {
		c.account = nil
		c.directoryFailed(name, err)
		return
	}
	c.say(name, check.Pass, "%s has the gMSA %s", c.session.Domain, c.account.Name)
	if domain := c.Pool.config.Domain; c.IsManagers {
		if err := c.session.CheckPlace(domain.OU, domain.Groups); err != nil {
			c.directoryFailed(name, err)
		} else {
			c.say(name, check.Pass, "%s may make the nodes' accounts, and add them to their groups", c.Directory.Username)
		}
	}
}

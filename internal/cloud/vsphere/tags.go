package vsphere

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/vmware/govmomi/vapi/rest"
	"github.com/vmware/govmomi/vapi/tags"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// withREST runs a call of the API for tags and modules, which has a login of its own.
func withREST(ctx context.Context, client *vim25.Client, machine *cloud.Machine, call func(*rest.Client) error) error {
	session, a := rest.NewClient(client), accountOf(machine)
	if err := session.Login(ctx, url.UserPassword(a.username, a.password)); err != nil {
		return err
	}
	return errors.Join(call(session), session.Logout(ctx))
}

// attachTags takes each of the user's tags as a category and a tag in it, which must exist. Without a VM it only checks
// that.
func attachTags(ctx context.Context, client *vim25.Client, machine *cloud.Machine, vm mo.Reference) error {
	if len(machine.Spec.AdditionalTags) == 0 {
		return nil
	}
	return withREST(ctx, client, machine, func(session *rest.Client) error { return attachEach(ctx, tags.NewManager(session), machine, vm) })
}

func attachEach(ctx context.Context, manager *tags.Manager, machine *cloud.Machine, vm mo.Reference) error {
	for category, name := range machine.Spec.AdditionalTags {
		tag, err := manager.GetTagForCategory(ctx, name, category)
		// govmomi gives a missing tag no type of its own.
		if err != nil && (hasStatus(err, http.StatusNotFound) || strings.Contains(err.Error(), "not found in category")) {
			return cloud.InvalidSpec.At("spec.additionalTags", "%w", err).Advise("create the tag %q in the category %q", name, category)
		} else if err != nil {
			return err
		}
		if vm == nil {
			continue
		}
		err = manager.AttachTag(ctx, tag.ID, vm)
		if cloud.LogWrite(ctx, "vsphere", "AttachTag", vm.Reference().String(), classify(err)); err != nil {
			return err
		}
	}
	return nil
}

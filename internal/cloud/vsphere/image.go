package vsphere

import (
	"context"
	"errors"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

const templateField = "spec.vsphere.template"

// resolveTemplate turns a pattern into an instance UUID, which stays with its template whatever is renamed.
func resolveTemplate(ctx context.Context, client *vim25.Client, spec *infrav1.VSphereMachine, sources cloud.Sources) error {
	if !cloud.IsTemplatePattern(spec.Template) {
		return nil
	}
	finder, err := finderOf(ctx, client, spec)
	if err != nil {
		return err
	}
	id, err := sources.Image(ctx, "vsphere", func() (string, error) {
		versions, err := matchTemplates(ctx, client, finder, spec.Template)
		if err != nil {
			return "", err
		} else if len(versions) == 0 {
			return "", cloud.ImageUnavailable.At(templateField, "no Windows template matches %s", spec.Template).Advise("correct the folder or the name, or convert the VM to a template")
		}
		return versions[0].ID, nil
	}, func(id string) error {
		_, err := templateByID(ctx, client, finder, id)
		if cloud.KindOf(err) == cloud.ImageUnavailable {
			return cloud.Withdrawn(templateField, id, errors.New("vCenter does not have it"))
		}
		return err
	})
	if err == nil {
		spec.Template = id
	}
	return err
}

// ListImages implements cloud.ImageLister.
func (d *Driver) ListImages(ctx context.Context, machine *cloud.Machine, sources cloud.Sources, ids []string, versions bool) (*cloud.Catalog, error) {
	return WithSession(ctx, d, machine, func(ctx context.Context, client *vim25.Client) (*cloud.Catalog, error) {
		if err := inherit(ctx, client, machine, sources); err != nil {
			return nil, err
		}
		finder, err := finderOf(ctx, client, machine.Spec.VSphere)
		if err != nil {
			return nil, err
		}
		catalog, err := cloud.DescribeEach(ids, func(id string) (cloud.Image, error) {
			template, err := templateByID(ctx, client, finder, id)
			if cloud.KindOf(err) == cloud.ImageUnavailable {
				return cloud.Image{IsWithdrawn: true}, nil
			} else if err != nil {
				return cloud.Image{}, err
			}
			var vm mo.VirtualMachine
			err = template.Properties(ctx, template.Reference(), versionProperties, &vm)
			return versionOf(&vm), err
		})
		if err == nil && versions {
			catalog.Versions, err = matchTemplates(ctx, client, finder, machine.Spec.VSphere.Template)
		}
		return catalog, err
	})
}

var versionProperties = []string{"name", "config.template", "config.guestId", "config.instanceUuid", "config.createDate"}

// matchTemplates returns the newest first. It leaves out VMs, which may be nodes, or images that are still being built.
func matchTemplates(ctx context.Context, client *vim25.Client, finder *find.Finder, pattern string) (images []cloud.Image, err error) {
	matches, err := finder.VirtualMachineList(ctx, pattern)
	if _, isMissing := errors.AsType[*find.NotFoundError](err); isMissing {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	references := make([]types.ManagedObjectReference, len(matches))
	for i, match := range matches {
		references[i] = match.Reference()
	}
	var vms []mo.VirtualMachine
	if err := property.DefaultCollector(client).Retrieve(ctx, references, versionProperties, &vms); err != nil {
		return nil, err
	}
	for i := range vms {
		if config := vms[i].Config; config != nil && config.Template && isWindows(config) {
			images = append(images, versionOf(&vms[i]))
		}
	}
	cloud.SortNewestFirst(images)
	return images, nil
}

func versionOf(vm *mo.VirtualMachine) cloud.Image {
	image := cloud.Image{Name: vm.Name}
	if vm.Config == nil {
		return image
	}
	// A VM from before vSphere 6.7 has the start of 1970.
	if image.ID = vm.Config.InstanceUuid; vm.Config.CreateDate != nil && vm.Config.CreateDate.Unix() > 0 {
		image.Published = *vm.Config.CreateDate
	}
	return image
}

// templateByID takes an instance UUID, a name or a path.
func templateByID(ctx context.Context, client *vim25.Client, finder *find.Finder, id string) (*object.VirtualMachine, error) {
	if uuid.Validate(id) == nil {
		found, err := object.NewSearchIndex(client).FindByUuid(ctx, nil, id, true, new(true))
		if err != nil {
			return nil, err
		} else if found != nil {
			template := object.NewVirtualMachine(client, found.Reference())
			template.InventoryPath, err = find.InventoryPath(ctx, client, found.Reference())
			return template, err
		}
	}
	template, err := finder.VirtualMachine(ctx, id)
	return template, explain(err, cloud.ImageUnavailable, "template")
}

package vsphere

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

const managedNote = "Cluster API manages this VM."

// vmName is the same on every attempt, so vCenter refuses a second clone even before the first can be found.
func vmName(machine *cloud.Machine) string {
	const maxLength, idLength = 80, 8
	return machine.Name[:min(len(machine.Name), maxLength-idLength-1)] + "-" + machine.ID[:idLength]
}

func (d *Driver) clone(ctx context.Context, client *vim25.Client, machine *cloud.Machine, userData []byte) error {
	extraConfig, err := extraConfig(machine, userData)
	if err != nil {
		return err
	}
	spec := machine.Spec.VSphere
	place, err := locate(ctx, client, machine)
	if err != nil {
		return err
	}
	if err := place.applyPolicy(ctx, client, spec); err != nil {
		return err
	}
	config := place.clone.Config
	config.InstanceUuid, config.NumCPUs, config.MemoryMB, config.ExtraConfig = machine.ID, spec.CPUs, spec.MemoryMiB, extraConfig
	config.Annotation = fmt.Sprintf("Machine %s/%s of Cluster %s.", machine.Namespace, machine.Name, machine.Cluster)
	if machine.Owner != "" {
		config.Annotation += " " + managedNote
	}
	if config.NestedHVEnabled = spec.NestedHV; machine.Needs.HyperV {
		config.NestedHVEnabled = new(true)
	}
	if spec.CPUs > 0 {
		// The template's cores per socket may not divide the new number.
		config.NumCoresPerSocket = &spec.CPUs
	}
	task, err := place.template.Clone(ctx, place.folder, vmName(machine), place.clone)
	if err != nil {
		return fmt.Errorf("cloning %s: %w", spec.Template, err)
	}
	d.tasks.Store(machine.ID, task.Reference())
	return nil
}

// isCloning tells whether a clone that this process does not know of might yet become the Machine's VM. A task does not
// say what it will make, so any clone of the template counts.
func isCloning(ctx context.Context, client *vim25.Client, machine *cloud.Machine) (bool, error) {
	_, template, err := findTemplate(ctx, client, machine.Spec.VSphere)
	if _, missing := errors.AsType[*cloud.Error](err); missing {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var source mo.VirtualMachine
	if err := template.Properties(ctx, template.Reference(), []string{"recentTask"}, &source); err != nil {
		return false, err
	}
	running, err := unfinished(ctx, client, source.RecentTask)
	return slices.ContainsFunc(running, func(info *types.TaskInfo) bool { return strings.Contains(info.DescriptionId, "clone") }), err
}

package vcenter

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
)

// Follow implements simcloud.Publisher.
func (*VCenter) Follow(spec *infrav1.WindowsMachineSpec, family string) {
	spec.VSphere.Template = "templates/" + family + "-*"
}

// Publish implements simcloud.Publisher. The pattern's folder is right below the datacenter's, and is made if need be.
func (v *VCenter) Publish(spec *infrav1.WindowsMachineSpec, at time.Time, isBroken bool) (published simcloud.Version, _ error) {
	ctx, pattern := context.Background(), spec.VSphere.Template
	root, err := v.Finder.DefaultFolder(ctx)
	if err != nil {
		return published, err
	}
	// If it exists, finding it succeeds all the same.
	_, _ = root.CreateFolder(ctx, path.Base(path.Dir(pattern)))
	folder, folderErr := v.Finder.Folder(ctx, root.InventoryPath+"/"+path.Base(path.Dir(pattern)))
	pool, poolErr := v.Finder.ResourcePool(ctx, v.Spec().VSphere.ResourcePool)
	if err := errors.Join(folderErr, poolErr); err != nil {
		return published, err
	}
	published.Name = strings.NewReplacer("*", at.UTC().Format("20060102-150405.000"), "?", "0").Replace(path.Base(pattern))
	task, err := object.NewVirtualMachine(v.Client.Client, v.template).Clone(ctx, folder, published.Name, types.VirtualMachineCloneSpec{
		Location: types.VirtualMachineRelocateSpec{Pool: new(pool.Reference())}, Config: &types.VirtualMachineConfigSpec{NumCPUs: 2, MemoryMB: 4096},
	})
	if err != nil {
		return published, err
	}
	info, err := task.WaitForResult(ctx)
	if err != nil {
		return published, fmt.Errorf("making the template %s: %w", published.Name, err)
	}
	registry, reference := v.model.Map(), info.Result.(types.ManagedObjectReference)
	vm := registry.Get(reference).(*simulator.VirtualMachine)
	registry.WithLock(&simulator.Context{Map: registry}, vm, func() { published.ID, vm.Config.CreateDate = vm.Config.InstanceUuid, &at })
	if published.Image = reference.Value; isBroken {
		v.Faults.Inject(simcloud.BrokenImage(published.Image))
	}
	return published, object.NewVirtualMachine(v.Client.Client, reference).MarkAsTemplate(ctx)
}

// Withdraw implements simcloud.Publisher.
func (v *VCenter) Withdraw(published simcloud.Version) error {
	ctx := context.Background()
	return Wait(ctx)(object.NewVirtualMachine(v.Client.Client, types.ManagedObjectReference{Type: "VirtualMachine", Value: published.Image}).Destroy(ctx))
}

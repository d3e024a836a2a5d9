package importer

import infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"

func (m machineSet) convertVSphere() {
	spec, workspace := m.provider, m.provider.get("workspace")
	vm := &infrav1.VSphereMachine{
		Server:       m.from("vsphere.server", workspace.get("server")).text(),
		Template:     m.from("vsphere.template", spec.get("template")).text(),
		Datacenter:   workspace.get("datacenter").text(),
		Folder:       workspace.get("folder").text(),
		ResourcePool: workspace.get("resourcePool").text(),
		Datastore:    workspace.get("datastore").text(),
		VMGroupName:  m.from("vsphere.vmGroupName", workspace.get("vmGroup")).text(),
		CPUs:         m.from("vsphere.cpus", spec.get("numCPUs")).count(0),
		MemoryMiB:    int64(m.from("vsphere.memoryMiB", spec.get("memoryMiB")).count(0)),
	}
	m.Machine.VSphere = vm
	spec.get("template").note("it needs cloudbase-init, which templates made for the Windows Machine Config Operator may lack")
	if cores := spec.get("numCoresPerSocket"); cores.count(0) != 0 {
		cores.given(vm.CPUs, "all processors are cores of one socket")
	}

	switch mode := spec.get("cloneMode"); mode.text() {
	case "linkedClone":
		vm.CloneMode = infrav1.LinkedClone
		spec.get("diskGiB").given(0, "a linked clone's disk cannot grow")
	case "", "fullClone":
		vm.DiskGiB = spec.get("diskGiB").count(0)
	default:
		mode.refuse("write fullClone or linkedClone")
	}
	spec.get("snapshot").drop("a linked clone starts from the template's current snapshot")
	spec.get("tagIDs").drop("give each tag's category and name in the pool's additionalTags")

	for _, device := range m.from("vsphere.networks", spec.get("network", "devices")).items() {
		vm.Networks = append(vm.Networks, infrav1.VSphereNetwork{Name: device.get("networkName").text()})
		for _, key := range []string{"addressesFromPools", "ipAddrs", "gateway", "nameservers"} {
			device.get(key).drop("the adapter uses DHCP; for static addresses, make an IPAM pool in the management cluster and set the network's addressFromPool and nameservers")
		}
	}
}

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/winhost"
)

// warnings has each cloud's code and time of warning for an event.
var warnings = map[string]map[string]struct {
	code string
	in   time.Duration
}{
	"aws":   {"spot": {"terminate", 2 * time.Minute}, "retirement": {"instance-stop", 14 * 24 * time.Hour}, "maintenance": {"system-reboot", 14 * 24 * time.Hour}},
	"azure": {"spot": {"Preempt", 30 * time.Second}, "retirement": {"Terminate", 5 * time.Minute}, "maintenance": {"Reboot", 15 * time.Minute}},
}

func interrupt(r *rig.Rig, args []string) ([]string, error) {
	if len(args) != 1 && len(args) != 2 {
		return nil, errors.New("give simulate interrupt the name of a Machine, and perhaps spot, retirement, maintenance or cancel")
	}
	ctx, machine, vm := context.Background(), &clusterv1.Machine{}, &infrav1.WindowsMachine{}
	if err := r.Management.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: args[0]}, machine); err != nil {
		return nil, fmt.Errorf("%w; kubectl get machines lists them", err)
	}
	cloud, _, _ := strings.Cut(machine.Spec.ProviderID, "://")
	host := hostOf(r, machine)
	if host == nil || warnings[cloud] == nil {
		return nil, fmt.Errorf("%s has no VM on AWS or Azure, and only those give notice; wait for its VM, or start the demo with CLOUD=aws or CLOUD=azure", machine.Name)
	}
	if err := r.Management.Get(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: machine.Spec.InfrastructureRef.Name}, vm); err != nil {
		return nil, err
	}
	kind := map[bool]string{true: "spot", false: "maintenance"}[vm.Status.Interruptible]
	if len(args) == 2 {
		kind = args[1]
	}
	warning, isKnown := warnings[cloud][kind]
	switch {
	case kind == "cancel":
		host.Announce()
		return []string{"The VM of " + machine.Name + " has no notice now."}, nil
	case !isKnown:
		return nil, fmt.Errorf("there is no notice %q; use spot, retirement, maintenance or cancel", kind)
	case kind == "spot" && !vm.Status.Interruptible:
		return nil, fmt.Errorf("%s is no spot VM; make a pool with capw pool --spot, or ask for maintenance", machine.Name)
	}
	r.Interrupt(r.Clouds[cloud], machine.Spec.ProviderID, host, winhost.Notice{Code: warning.code, Time: time.Now().Add(warning.in)})
	return []string{fmt.Sprintf("The VM of %s has a %s notice: %s in %s. Follow it with kubectl describe machine %[1]s.", machine.Name, kind, warning.code, warning.in)}, nil
}

// hostOf is nil unless the Machine's VM runs.
func hostOf(r *rig.Rig, machine *clusterv1.Machine) *winhost.Host {
	for _, host := range r.World.Hosts() {
		for _, address := range machine.Status.Addresses {
			if address.Address == host.IP && host.IsOn() {
				return host
			}
		}
	}
	return nil
}

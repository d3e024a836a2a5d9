package timings

import (
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

// The stages around the script's steps.
var (
	dataStage  = StageName{Name: "data"}
	vmStage    = StageName{Name: "vm"}
	bootStage  = StageName{Name: "boot"}
	readyStage = StageName{Name: "ready"}
	// This stands for two where the moment between them is no longer known.
	vmAndBootStage = StageName{Name: "vm+boot"}
)

// readyLimit is for a Machine that joined under an earlier release, and has only the last change of its condition. A
// longer wait for Ready is taken for a later restart.
const readyLimit = 10 * time.Minute

// join is one Machine's way to Ready.
type join struct {
	machine, providerID string

	stages  []StageName
	seconds map[StageName]float64
	total   float64
}

// measure returns nil for a Machine that has not joined or has never been Ready, or whose times are not those of its join. A node's clock may
// be wrong, so moments are the management cluster's, and the node gives only the length of each step.
func measure(machine *clusterv1.Machine, config *bootstrapv1.WindowsBootstrapConfig) *join {
	if config == nil {
		return nil
	}
	since := func(object conditions.Getter, condition string) (seconds float64, isTrue bool) {
		if !conditions.IsTrue(object, condition) {
			return 0, false
		}
		return max(0, conditions.GetLastTransitionTime(object, condition).Sub(machine.CreationTimestamp.Time).Seconds()), true
	}
	done, isDone := since(config, bootstrapv1.NodeBootstrappedCondition)
	steps, inSteps := config.Status.Progress.Steps, 0.0
	for _, step := range steps {
		inSteps += float64(step.Seconds)
	}
	// clusterctl move and a restore make the objects anew, after the steps. Each step may have been rounded up.
	if !isDone || len(steps) == 0 || inSteps > done+float64(len(steps)) {
		return nil
	}

	ready, isReady := since(config, bootstrapv1.NodeHasBeenReadyCondition)
	if !conditions.Has(config, bootstrapv1.NodeHasBeenReadyCondition) {
		ready, isReady = since(machine, clusterv1.MachineNodeReadyCondition)
		isReady = isReady && ready-done <= readyLimit.Seconds()
	} else if !isReady {
		return nil
	}

	j := &join{machine: machine.Name, providerID: machine.Spec.ProviderID, seconds: map[StageName]float64{}, total: done}
	// A cloud may call a VM ready only when the script is under way. No second counts twice.
	outsideSteps := max(0, done-inSteps)
	data, hasData := since(config, bootstrapv1.DataSecretAvailableCondition)
	if hasData = hasData && data <= done; hasData {
		data = min(data, outsideSteps)
		j.add(dataStage, data)
	}
	if vm, hasVM := since(machine, clusterv1.MachineInfrastructureReadyCondition); hasData && hasVM && vm <= done {
		vm = min(max(vm, data), outsideSteps)
		j.add(vmStage, vm-data)
		j.add(bootStage, outsideSteps-vm)
	} else {
		j.add(vmAndBootStage, outsideSteps-j.seconds[dataStage])
	}
	for _, step := range steps {
		j.add(StageName{step.Name, true}, float64(step.Seconds))
	}
	if isReady {
		j.total = max(done, ready)
		j.add(readyStage, j.total-done)
	}
	return j
}

func (j *join) add(name StageName, seconds float64) {
	j.stages = append(j.stages, name)
	j.seconds[name] += seconds
}

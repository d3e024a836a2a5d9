package reconciler

import clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

// SpareLabel is on the MachineSets of a WindowsPatchPolicy, and on their Machines. Its value is the set's name.
const SpareLabel = "infrastructure.cluster.x-k8s.io/capw-spare"

// IsSpare is true of a canary or a stand-in, which has a pool's labels and is none of its replicas.
func IsSpare(machine *clusterv1.Machine) bool { return machine.Labels[SpareLabel] != "" }

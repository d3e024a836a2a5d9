package settings

import "time"

// ProbePatience is how long a node may wait for the probe before its logs are wanted. Most pass sooner.
const ProbePatience = 5 * time.Minute

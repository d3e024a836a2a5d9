package rig

import (
	"fmt"
	"os"
	"time"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/winhost"
)

// Interrupt has a cloud announce an event to a VM's host, and carry it out on time whatever runs there, unless another
// announcement has replaced it by then.
func (r *Rig) Interrupt(cloud simcloud.Cloud, providerID string, host *winhost.Host, notice winhost.Notice) {
	host.Announce(notice)
	due := time.AfterFunc(time.Until(notice.Time), func() {
		switch {
		case !host.IsOn() || !host.Announces(notice):
		case notice.Code == "system-reboot" || notice.Code == "Reboot":
			host.Reboot()
			host.Announce()
		default:
			if err := cloud.RemoveByHand(providerID); err != nil {
				fmt.Fprintln(os.Stderr, "The simulated cloud could not end a VM:", err)
			}
		}
	})
	r.onStop(func() { due.Stop() })
}

package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	hostv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
)

// firstLookLimit is longer than the controller waits for a host to answer.
const firstLookLimit = 40 * time.Second

// Offer is a key that a host has presented, and that nobody has vouched for.
type Offer struct {
	Host              *hostv1.WindowsHost
	Type, Fingerprint string
}

// Offers returns those of the named hosts, or with no names of all, and why a host that needs a key has none to offer.
// It waits for hosts that are too new to have been tried.
func Offers(ctx context.Context, c client.Reader, namespace string, names []string) (offers []Offer, missing []error, err error) {
	untried := func(host hostv1.WindowsHost) bool { return host.Status.ObservedGeneration != host.Generation }
	hosts, err := withoutKey(ctx, c, namespace, names)
	for giveUp := time.Now().Add(firstLookLimit); slices.ContainsFunc(hosts, untried) && time.Now().Before(giveUp); {
		select {
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		case <-time.After(time.Second):
			hosts, err = withoutKey(ctx, c, namespace, names)
		}
	}
	for _, host := range hosts {
		switch key, _, _, _, keyErr := ssh.ParseAuthorizedKey([]byte(host.Status.PresentedHostKey)); {
		case untried(host):
			missing = append(missing, fmt.Errorf("WindowsHost %s has not been tried; check that the feature gate Hosts is on, and that it is not paused", host.Name))
		case keyErr != nil:
			missing = append(missing, fmt.Errorf("WindowsHost %s has presented no key: %s", host.Name, conditions.GetMessage(&host, hostv1.ReachableCondition)))
		default:
			offers = append(offers, Offer{&host, key.Type(), ssh.FingerprintSHA256(key)})
		}
	}
	return offers, missing, err
}

func withoutKey(ctx context.Context, c client.Reader, namespace string, names []string) ([]hostv1.WindowsHost, error) {
	var hosts hostv1.WindowsHostList
	if err := c.List(ctx, &hosts, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(hosts.Items, func(host hostv1.WindowsHost) bool { return host.Name == name }) {
			return nil, noSuchHost(namespace, name)
		}
	}
	return slices.DeleteFunc(hosts.Items, func(host hostv1.WindowsHost) bool {
		return host.Spec.Manual || host.Spec.HostKey != "" || (len(names) > 0 && !slices.Contains(names, host.Name))
	}), nil
}

func noSuchHost(namespace, name string) error {
	return fmt.Errorf("namespace %s has no WindowsHost %s; see kubectl get windowshosts --all-namespaces", namespace, name)
}

// Pin writes the key that was shown, unless the host has changed since.
func (o Offer) Pin(ctx context.Context, c client.Writer) error {
	pinned := o.Host.DeepCopy()
	pinned.Spec.HostKey = o.Host.Status.PresentedHostKey
	err := c.Patch(ctx, pinned, client.MergeFromWithOptions(o.Host, client.MergeFromWithOptimisticLock{}))
	if apierrors.IsConflict(err) {
		return errors.New("it has changed since it was shown; run this again")
	}
	return err
}

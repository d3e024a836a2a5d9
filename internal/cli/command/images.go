package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capw-project/cluster-api-provider-windows/internal/base/text"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/pool"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/placement"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/poolimage"
)

type imagesFlags struct {
	management connectionFlags
	clouds     driverFlags
	output     outputFlag

	allNamespaces, ownIdentity bool
}

func newImagesCommand() *cobra.Command {
	var f imagesFlags
	command := &cobra.Command{
		Use:   "images [POOL]",
		Short: "List each pool's image with its Windows build and age, and the newest one",
		Long: `Images prints a line for each image that a pool's Machines have. It asks the cloud from this computer, with the pool's
credentials, and changes nothing. It warns of an image that has been withdrawn, or will be within a month.

An age that starts with > is that of the oldest Machine, since the cloud tells no date. If a pool's cloud cannot be
asked, the rest is printed, and the exit code is 1.`,
		Example: `  capw images
  capw images win -o json
  capw images -A`,
		Args:              optionalPool,
		ValidArgsFunction: f.management.completeArgument(windowsPoolNames),
		RunE:              f.management.connected(f.run),
	}
	f.management.addTo(command)
	f.clouds.addTo(command)
	f.output.addTo(command)
	command.Flags().BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "List the pools of every namespace.")
	command.Flags().BoolVar(&f.ownIdentity, "own-identity", false, ownIdentityHelp)
	return command
}

func (f *imagesFlags) pools(command *cobra.Command, management *connection, name string) ([]clusterv1.MachineDeployment, error) {
	var list clusterv1.MachineDeploymentList
	namespace := map[bool]string{false: management.namespace}[f.allNamespaces]
	err := management.List(command.Context(), &list, client.InNamespace(namespace))
	pools := slices.DeleteFunc(list.Items, func(d clusterv1.MachineDeployment) bool {
		return (!pool.IsWindows(&d) && !poolimage.MakesVMs(&d)) || cmp.Or(name, d.Name) != d.Name
	})
	if err == nil && len(pools) == 0 && name != "" {
		err = fmt.Errorf("there is no Windows pool %s; name one that capw images lists, or set --namespace", name)
	}
	return pools, err
}

func (f *imagesFlags) run(command *cobra.Command, management *connection, args []string) error {
	pools, err := f.pools(command, management, cmp.Or(args...))
	if err != nil {
		return err
	}
	clouds := poolimage.Clouds{Finder: &placement.Finder{Client: management, Live: management}, Drivers: f.clouds.drivers(f.ownIdentity)}
	reports := []poolimage.Report{}
	var failures []error
	for i := range pools {
		p, err := poolimage.Read(command.Context(), management, &pools[i])
		if err != nil {
			failures = append(failures, err)
			continue
		}
		var catalog *cloud.Catalog
		if p.Spec != nil {
			catalog, err = clouds.Catalog(command.Context(), p, p.Images(), true)
		}
		if errors.Is(err, cloud.ErrManagerIdentity) {
			err = errors.New("it uses the manager's identity; add --own-identity to ask with yours")
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("the cloud of pool %s could not be asked: %w", pools[i].Name, err))
		}
		reports = append(reports, p.Reports(catalog, time.Now())...)
	}
	err = f.output.print(command, map[string]any{"items": reports}, func(out io.Writer) {
		if len(pools) == 0 {
			command.PrintErrln("No Windows pools.")
			return
		}
		f.write(out, reports)
	})
	for _, report := range reports {
		if report.Warning != "" {
			warn(command, report.Warning)
		}
	}
	return errors.Join(append(failures, err)...)
}

func (f *imagesFlags) write(out io.Writer, reports []poolimage.Report) {
	line := func(cells ...string) {
		for i := range cells {
			cells[i] = cmp.Or(text.Flat(cells[i]), "-")
		}
		if !f.allNamespaces {
			cells = cells[1:]
		}
		row(out, cells...)
	}
	line("NAMESPACE", "POOL", "MACHINES", "IMAGE", "BUILD", "AGE", "NEWEST", "ID")
	for _, r := range reports {
		age, newest := "", r.Newest.Name
		if !r.Since().IsZero() {
			age = map[bool]string{true: ">"}[!r.Since().Equal(r.Image.Published)] + daysOrLess(r.Since())
		}
		if r.IsFixed {
			newest = "(fixed)"
		} else if newest != "" && r.Newest.ID == r.Image.ID {
			newest = "(this)"
		}
		line(r.Namespace, r.Pool, strconv.Itoa(r.Machines), r.Image.Name, r.Image.Build, age, newest, r.Image.ID)
	}
}

// daysOrLess does not go on to years, since images are compared in days.
func daysOrLess(since time.Time) string {
	if days := int(time.Since(since).Hours() / 24); days > 1 {
		return strconv.Itoa(days) + "d"
	}
	return ageOf(metav1.NewTime(since))
}

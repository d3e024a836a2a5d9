package poolimage

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/capw-project/cluster-api-provider-windows/internal/base/text"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// warningTime is how long before a withdrawal it is warned of. For AWS's base images that is from an age of about 60 days.
const warningTime = 31 * 24 * time.Hour

// Report is one image of one pool. Its JSON is printed, so fields may be added and not changed.
type Report struct {
	Namespace string `json:"namespace"`
	Cluster   string `json:"cluster"`
	Pool      string `json:"pool"`
	Machines  int    `json:"machines"`

	// Image has no ID if CAPW does not make the pool's VMs, or has yet to choose one.
	Image cloud.Image `json:"image"`
	// FirstUsed is when the oldest of the Machines got the image.
	FirstUsed time.Time `json:"firstUsed,omitzero"`
	// IsFixed says that the pool names one version, and so has no Newest.
	IsFixed bool        `json:"isFixed,omitempty"`
	Newest  cloud.Image `json:"newest,omitzero"`
	Warning string      `json:"warning,omitempty"`
}

// Since is when the image was published. It is when a Machine got it if the cloud does not tell, or tells a later time, as
// of a template that was built again under its name. It may be zero.
func (r *Report) Since() time.Time {
	if r.Image.Published.IsZero() || (!r.FirstUsed.IsZero() && r.FirstUsed.Before(r.Image.Published)) {
		return r.FirstUsed
	}
	return r.Image.Published
}

// Reports has one for each image, and at least one. The catalog is nil if the cloud was not asked.
func (p *Pool) Reports(catalog *cloud.Catalog, now time.Time) (reports []Report) {
	catalog = cmp.Or(catalog, &cloud.Catalog{})
	settled := *p
	settled.Members = slices.Clone(p.Members)
	for i, member := range p.Members {
		settled.Members[i].Image = member.ImageIn(catalog)
	}
	ids := settled.Images()
	if len(ids) == 0 {
		ids = []string{""}
	}
	for _, id := range ids {
		r := Report{Namespace: p.Deployment.Namespace, Cluster: p.Deployment.Spec.ClusterName, Pool: p.Deployment.Name, Image: catalog.Described[id]}
		if r.Image.ID == "" && id != "" {
			r.Image = cloud.Image{ID: id, Name: path.Base(id)}
		}
		if r.IsFixed = p.Spec != nil && cloud.HowToFollow(p.Spec) != ""; len(catalog.Versions) > 0 {
			r.Newest = catalog.Versions[0]
		}
		for _, member := range settled.Members {
			if member.Image == id {
				r.count(member)
			}
		}
		r.Warning = r.warning(now)
		reports = append(reports, r)
	}
	return reports
}

func (r *Report) count(member Member) {
	if r.Machines++; r.FirstUsed.IsZero() || member.Chosen.Before(r.FirstUsed) {
		r.FirstUsed = member.Chosen
	}
	// A node knows its revision too. It writes these texts itself.
	if info := member.Status.NodeInfo; info != nil {
		if build := said(strings.TrimPrefix(info.KernelVersion, "10.0.")); len(build) > len(r.Image.Build) {
			r.Image.Build = build
		}
		r.Image.Name = cmp.Or(r.Image.Name, said(info.OSImage))
	}
}

func said(byNode string) string { return text.Cut(text.Flat(byNode), 64) }

func (r *Report) warning(now time.Time) string {
	then := "new Machines get an image that has not been tried; run capw patch start " + r.Pool
	if r.IsFixed {
		then = "the pool can neither grow nor heal; name a newer image in its template"
	}
	switch withdrawal := r.Image.Withdrawal; {
	case r.Image.IsWithdrawn:
		return fmt.Sprintf("the image %s of pool %s has been withdrawn, so %s", r.Image.Name, r.Pool, then)
	case !withdrawal.IsZero() && withdrawal.Sub(now) < warningTime:
		return fmt.Sprintf("the image %s of pool %s may be withdrawn from %s on. Then %s", r.Image.Name, r.Pool, withdrawal.UTC().Format(time.DateOnly), then)
	default:
		return ""
	}
}

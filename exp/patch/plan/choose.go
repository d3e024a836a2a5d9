package plan

import (
	"fmt"
	"path"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// Brief is what a policy keeps of an image.
func Brief(image cloud.Image) patchv1.PatchImage {
	return patchv1.PatchImage{ID: image.ID, Name: image.Name, Published: metav1.NewTime(image.Published).Rfc3339Copy()}
}

// adopt takes the oldest of the Machines' images for the last good one, so that the next patch brings them all along. It
// replaces nothing.
func (d *decision) adopt() {
	var ids []string
	for _, machine := range d.Machines {
		if machine.Kind == d.Kind && !machine.IsDeleting {
			ids = append(ids, machine.Image)
		}
	}
	if len(ids) == 0 {
		ids = []string{d.Pinned}
	}
	var images []cloud.Image
	for _, id := range ids {
		if image, isKnown := d.Catalog.Described[id]; isKnown && d.Record.Rejection(id) == nil {
			images = append(images, image)
		}
	}
	// The cloud's own order holds also where dates do not. What it no longer lists is taken for older.
	place := func(image cloud.Image) int {
		return slices.IndexFunc(append(slices.Clone(d.Catalog.Versions), image), func(v cloud.Image) bool { return v.ID == image.ID })
	}
	cloud.SortNewestFirst(images)
	if slices.SortStableFunc(images, func(a, b cloud.Image) int { return place(a) - place(b) }); len(images) > 0 {
		d.Record.Current = Brief(images[len(images)-1])
	}
}

func (d *decision) isWithdrawn(id string) bool {
	return d.Catalog != nil && d.Catalog.Described[id].IsWithdrawn
}

// newer are the versions after the current one, newest first.
func (d *decision) newer() []cloud.Image {
	versions, current := d.Catalog.Versions, d.Record.Current
	if i := slices.IndexFunc(versions, func(v cloud.Image) bool { return v.ID == current.ID }); i >= 0 {
		return versions[:i]
	}
	return slices.DeleteFunc(slices.Clone(versions), func(v cloud.Image) bool {
		if date := Brief(v).Published; !date.IsZero() && !current.Published.IsZero() && !date.Equal(&current.Published) {
			return date.Before(&current.Published)
		}
		// An image that was withdrawn before the policy saw it is named after its ID.
		return current.Name != path.Base(current.ID) && cloud.CompareNames(v.Name, current.Name) < 0
	})
}

// untried leaves out what is older than a rejected image, since that may have the same fault and lacks its fixes.
func (d *decision) untried() []cloud.Image {
	newer := d.newer()
	if i := slices.IndexFunc(newer, func(v cloud.Image) bool { return d.Record.Rejection(v.ID) != nil }); i >= 0 {
		return newer[:i]
	}
	return newer
}

func isNamed(name string) func(cloud.Image) bool {
	return func(image cloud.Image) bool { return image.ID == name || image.Name == name }
}

// ripens is when an image is old enough. It is zero if that cannot be told.
func ripens(spec *patchv1.WindowsPatchPolicySpec, image cloud.Image, now time.Time) time.Time {
	switch {
	case spec.MinImageAgeDays == 0:
		return now
	case image.Published.IsZero():
		return time.Time{}
	default:
		return image.Published.Add(time.Duration(spec.MinImageAgeDays) * 24 * time.Hour)
	}
}

func isRipe(spec *patchv1.WindowsPatchPolicySpec, now time.Time) func(cloud.Image) bool {
	return func(image cloud.Image) bool {
		when := ripens(spec, image, now)
		return !when.IsZero() && !when.After(now)
	}
}

// choose returns the image to try now. If there is none, it says what is waited for.
func (d *decision) choose() (_ cloud.Image, isChosen bool) {
	choices := d.approved()
	if len(choices) == 0 {
		return cloud.Image{}, false
	}
	// Were only the newest considered, a weekly image would never be eight days old.
	image, from := choices[len(choices)-1], d.Now
	if i := slices.IndexFunc(choices, isRipe(d.spec, d.Now)); i >= 0 {
		image = choices[i]
	} else if from = ripens(d.spec, image, d.Now); from.IsZero() {
		d.Next = fmt.Sprintf("The cloud tells no date of %s, so its age is not known; remove spec.minImageAgeDays, or run capw patch start %s", image.Name, d.Pool)
		return image, false
	}
	d.NextTime = nextOpening(d.spec.Windows, from)
	switch {
	case from.After(d.Now):
		d.Next = fmt.Sprintf("A canary tries %s once that is %d days old, at %s", image.Name, d.spec.MinImageAgeDays, shown(d.NextTime))
	case d.NextTime.After(d.Now):
		d.Next = fmt.Sprintf("A canary tries %s in the next window, at %s", image.Name, shown(d.NextTime))
	default:
		d.NextTime = time.Time{}
		return image, true
	}
	return image, false
}

// approved says what is waited for if it returns none.
func (d *decision) approved() []cloud.Image {
	untried, name := d.untried(), d.spec.ApprovedImage
	isOpen := name != "" && name != d.Record.Current.ID && name != d.Record.Current.Name
	switch i := slices.IndexFunc(d.newer(), isNamed(name)); {
	case d.spec.Approval == patchv1.AutomaticApproval && len(untried) > 0:
		return untried
	case isOpen && i >= 0 && d.Record.Rejection(d.newer()[i].ID) == nil:
		return d.newer()[i : i+1]
	case isOpen && i < 0 && !slices.ContainsFunc(d.Catalog.Versions, isNamed(name)):
		d.Next = fmt.Sprintf("Nothing, since spec.approvedImage is %q, and the cloud lists no such version of the pool's image; see capw images %s", name, d.Pool)
	case len(untried) > 0:
		d.Next = fmt.Sprintf("%s waits for approval: put that name into spec.approvedImage, or run capw patch start %s", untried[0].Name, d.Pool)
	case len(d.newer()) > 0:
		d.Next = fmt.Sprintf("Nothing until an image newer than %s is published, since that was rejected", d.newer()[0].Name)
	default:
		d.Next = "Nothing until a newer image is published"
	}
	return nil
}

// Substitute is the image for a new Machine that cannot have the usual one. It is never one that was rejected, and the
// one on trial only if there is no other. It is empty if none is left.
func Substitute(spec *patchv1.WindowsPatchPolicySpec, record Record, versions []cloud.Image, withdrawn string, now time.Time) string {
	versions = slices.DeleteFunc(slices.Clone(versions), func(v cloud.Image) bool { return v.ID == withdrawn || record.Rejection(v.ID) != nil })
	for _, fits := range []func(cloud.Image) bool{
		func(v cloud.Image) bool { return v.ID == record.Previous.ID },
		func(v cloud.Image) bool { return v.ID != record.Candidate.ID && isRipe(spec, now)(v) },
		func(v cloud.Image) bool { return v.ID != record.Candidate.ID },
		func(cloud.Image) bool { return true },
	} {
		if i := slices.IndexFunc(versions, fits); i >= 0 {
			return versions[i].ID
		}
	}
	return ""
}

func shown(moment time.Time) string { return moment.Format("Mon 2006-01-02 15:04:05 MST") }

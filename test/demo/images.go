package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
)

// followTemplates gives a pool on vSphere what the other clouds' examples have: an image that gets new versions.
func followTemplates(r *rig.Rig, spec *infrav1.WindowsMachineSpec) error {
	if spec.VSphere == nil {
		return nil
	}
	r.VCenter.Follow(spec, "win2022")
	_, err := r.VCenter.Publish(spec, time.Now().AddDate(0, 0, -40), false)
	return err
}

func newImage(r *rig.Rig, args []string) (lines []string, _ error) {
	isBroken := slices.Equal(args, []string{"--broken"})
	if len(args) > 0 && !isBroken {
		return nil, errors.New("simulate new-image takes only --broken")
	}
	var templates infrav1.WindowsMachineTemplateList
	if err := r.Management.List(context.Background(), &templates); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, template := range templates.Items {
		spec := &template.Spec.Template.Spec
		on := cloud.PlaceOf(spec).Cloud
		if request := on + cloud.ImageRequest(spec, ""); cloud.HowToFollow(spec) == "" && !seen[request] {
			seen[request] = true
			version, err := r.Clouds[on].(simcloud.Publisher).Publish(spec, time.Now(), isBroken)
			if err != nil {
				return nil, err
			}
			lines = append(lines, fmt.Sprintf("Published %s on %s%s.", version.Name, on, map[bool]string{true: ". Its hosts fail their bootstrap"}[isBroken]))
		}
	}
	if len(lines) == 0 {
		return nil, errors.New("no WindowsMachineTemplate asks for the newest version of an image; see capw images")
	}
	return lines, nil
}

package main

import (
	"errors"
	"regexp"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
)

var sizeOn = map[string]*regexp.Regexp{"aws": regexp.MustCompile(`^[a-z][a-z0-9-]*\.[a-z0-9-]+$`), "azure": regexp.MustCompile(`(?i)^Standard_[\w-]+$`)}

func noCapacity(r *rig.Rig, args []string) ([]string, error) {
	for cloud, size := range sizeOn {
		if len(args) == 1 && size.MatchString(args[0]) {
			r.Clouds[cloud].(simcloud.Stocked).Limit(simcloud.Offer{Size: args[0]}, 0)
			return []string{cloud + " has no room for another " + args[0] + ". End that with simulate restock."}, nil
		}
	}
	return nil, errors.New("give simulate no-capacity one argument, a size of AWS or Azure such as m5a.large or Standard_D2s_v5")
}

func restock(r *rig.Rig, args []string) ([]string, error) {
	if len(args) > 0 {
		return nil, errors.New("simulate restock takes no arguments")
	}
	for cloud := range sizeOn {
		r.Clouds[cloud].(simcloud.Stocked).Restock()
	}
	return []string{"Every size can be had again."}, nil
}

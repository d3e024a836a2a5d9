package main

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/armsim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/ec2sim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
)

func TestNoCapacityEmptiesOneSizeUntilARestock(t *testing.T) {
	g, arm := NewWithT(t), &armsim.ARM{}
	world, said := World{&rig.Rig{Clouds: map[string]simcloud.Cloud{"aws": &ec2sim.EC2{}, "azure": arm}}}, new([]string)
	hasRoom := func(size string) bool {
		return arm.HasRoom(simcloud.Offer{Size: size, Zone: "1", Market: simcloud.Spot}, nil)
	}
	for _, args := range [][]string{{"no-capacity"}, {"no-capacity", "large"}, {"no-capacity", armsim.Size, "1"}} {
		g.Expect(world.Run(args, said)).To(MatchError(ContainSubstring("one argument, a size")))
	}
	g.Expect(world.Run([]string{"no-capacity", armsim.Size}, said)).To(Succeed())
	g.Expect([]bool{hasRoom(armsim.Size), hasRoom(armsim.LocalSize)}).To(Equal([]bool{false, true}))
	g.Expect(world.Run([]string{"restock"}, said)).To(Succeed())
	g.Expect(hasRoom(armsim.Size)).To(BeTrue())
}

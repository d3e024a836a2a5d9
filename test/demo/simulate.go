package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/rpc"
	"os"
	"slices"
	"strings"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
)

// verb acts on the simulated world, and returns the lines to print.
type verb struct {
	help string
	run  func(r *rig.Rig, args []string) ([]string, error)
}

var verbs = map[string]verb{
	"list": {"Print the name, cloud and provider ID of each VM that exists", listVMs},
}

func listVMs(r *rig.Rig, args []string) (lines []string, err error) {
	if len(args) > 0 {
		return nil, errors.New("simulate list takes no arguments")
	}
	for _, cloud := range rig.CloudNames {
		for _, vm := range r.Clouds[cloud].Instances("") {
			lines = append(lines, strings.Join([]string{vm.Name, cloud, vm.ProviderID}, "\t"))
		}
	}
	slices.Sort(lines)
	return lines, nil
}

// World is the demo's end of the shell function simulate.
type World struct{ rig *rig.Rig }

// Run carries out one command line.
func (w World) Run(args []string, lines *[]string) (err error) {
	if len(args) > 0 && verbs[args[0]].run != nil {
		*lines, err = verbs[args[0]].run(w.rig, args[1:])
		return err
	}
	usage := "Usage: simulate VERB"
	for _, name := range slices.Sorted(maps.Keys(verbs)) {
		usage += fmt.Sprintf("\n  %-8s %s", name, verbs[name].help)
	}
	return errors.New(usage)
}

func serveSimulate(ctx context.Context, socket string, r *rig.Rig) (stop func(), err error) {
	server := rpc.NewServer()
	if err := server.Register(World{r}); err != nil {
		return nil, err
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go server.ServeConn(connection)
		}
	}()
	return func() { _ = listener.Close() }, nil
}

// simulate is the shell's end, and returns the exit code.
func simulate(socket string, args []string) int {
	connection, err := rpc.Dial("unix", socket)
	if err != nil {
		fmt.Fprintln(os.Stderr, "The demo is not running. Start it with make demo KEEP=1, and source .demo/env again.")
		return 1
	}
	var lines []string
	if err := errors.Join(connection.Call("World.Run", args, &lines), connection.Close()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	for _, line := range lines {
		fmt.Println(line)
	}
	return 0
}

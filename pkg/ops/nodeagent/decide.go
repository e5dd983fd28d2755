package nodeagent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// facts are what is known of one node before a change.
type facts struct {
	node mco.Node
	// config is nil if the node's is missing.
	config  *mco.Config
	entries []ondisk.Entry
	disk    ondisk.Disk
	// noAgent says why there is none to run on the node.
	noAgent error
	advice  advice.Client
}

// writeProblem says why the agent's paths may not be changed.
func (f facts) writeProblem() error {
	for _, entry := range f.entries {
		if slices.ContainsFunc(ondisk.InstallPaths, func(path string) bool { return diff.SamePath(path, entry.Path) }) {
			return fmt.Errorf("%s belongs to its config, so a change to it would be drift", entry.Path)
		}
	}
	return f.noAgent
}

func (f facts) uninstall() (ondisk.Request, error) {
	return ondisk.Request{Remove: ondisk.InstallPaths}, f.writeProblem()
}

func (f facts) install() (request ondisk.Request, err error) {
	if err := cmp.Or(f.writeProblem(), f.healthProblem()); err != nil {
		return request, err
	}
	document, err := json.Marshal(f.config.Restorable(f.config.Name, nil))
	request = ondisk.Install(document)
	request.OnConfig = f.config.Name
	return request, err
}

// healthProblem says why the node's config is not one to go back to.
func (f facts) healthProblem() error {
	var state string
	switch {
	case !f.node.Ready():
		state = "is NotReady"
	case !f.node.Done() || f.node.Updating():
		state = "is not Done"
	case ondisk.Degrading(ondisk.Compare(f.entries, f.disk)):
		state = "has drift"
	case f.config == nil:
		return fmt.Errorf("%s is missing; see %s", f.node.Current(), f.advice.MCO("doctor"))
	case !f.config.HoldsContentOf(f.config.Name):
		return fmt.Errorf("%s was edited; see %s", f.node.Current(), f.advice.MCO("doctor"))
	case f.node.Layered() && mco.MayBeBefore(f.config.Release(), "4.20"):
		return errors.New("it boots a layered image, and before 4.20 openshift-node-reset refuses such a node, which would reboot as it leaves Degraded")
	default:
		return nil
	}
	return fmt.Errorf("it %s, so its config is not known to be a healthy one; see %s", state, f.advice.MCO("doctor --nodes node/{name}", f.node.Name))
}

package rules

import (
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// Estimate is a guess at what the upgrade costs a pool.
type Estimate struct {
	Pool    string `json:"pool"`
	Nodes   int    `json:"nodes"`   // The number of its nodes.
	AtOnce  int    `json:"atOnce"`  // How many of them update together.
	Reboots int    `json:"reboots"` // Of all its nodes, over all the hops.
	Minutes int    `json:"minutes"` // How long its nodes take in all. Pools update side by side, after the other ClusterOperators.
	// MinutesEach is how long one node takes, and Measured says that this comes from the pool's last update and is not assumed.
	MinutesEach int  `json:"minutesEach"`
	Measured    bool `json:"measured"`
}

// assumedUpdate is a drain, a new OS and a reboot of a virtual machine.
const assumedUpdate = 10 * time.Minute

func estimates(e *exam) []Estimate {
	all := []Estimate{}
	for _, pool := range e.Pools {
		nodes := e.members[pool]
		if len(nodes) == 0 || (e.Upgrade.Arrived && e.Upgrade.ControlPlaneOnly && !pool.Spec.Paused) {
			continue
		}
		updates := max(len(e.Upgrade.Hops), 1)
		if waitsOutUpgrade(e, pool) {
			updates = max(len(legsOf(e.Upgrade.Hops)), 1)
		} else if pool.Spec.Paused {
			updates = 1
		}
		atOnce := min(mco.MaxUnavailable(pool, len(nodes)), len(nodes))
		each, measured := lastUpdateTook(e, pool, atOnce)
		minutes := max(int(each.Round(time.Minute).Minutes()), 1)
		all = append(all, Estimate{
			Pool: pool.Name, Nodes: len(nodes), AtOnce: atOnce, Reboots: updates * len(nodes),
			Minutes: updates * ((len(nodes) + atOnce - 1) / atOnce) * minutes, MinutesEach: minutes, Measured: measured,
		})
	}
	return all
}

// lastUpdateTook goes by when the nodes came back Ready in the pool's last update. The median leaves out a pause, and a drain that was blocked.
func lastUpdateTook(e *exam, pool *mco.Pool, atOnce int) (each time.Duration, measured bool) {
	config, _ := e.Config(pool.Status.Configuration.Name)
	began, ended := config.CreationTimestamp.Time, mco.ConditionOf(pool, mcfgv1.MachineConfigPoolUpdated).LastTransitionTime.Time
	var back []time.Time
	for _, node := range e.members[pool] {
		if when := node.ReadyChanged(); node.Ready() && node.CreationTimestamp.Time.Before(began) && when.After(began) && !when.After(ended) {
			back = append(back, when)
		}
	}
	slices.SortFunc(back, time.Time.Compare)
	var gaps []time.Duration
	for i, when := range back {
		previous := began
		if i >= atOnce {
			previous = back[i-atOnce]
		}
		gaps = append(gaps, when.Sub(previous))
	}
	slices.Sort(gaps)
	// With a few nodes, even the median may be a wait.
	if len(gaps) == 0 || gaps[(len(gaps)-1)/2] > 3*time.Hour {
		return assumedUpdate, false
	}
	return gaps[(len(gaps)-1)/2], true
}

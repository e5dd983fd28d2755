package ondisk

// TrialKey is the label by which the pool of a trial selects its node. A kubelet may remove it, as it may not a role.
const TrialKey = "oc-mco/trial"

// JudgeTrial is Judge for a timer with a Trial, and also says whether the node is to remove its label now. docs/dev/trials.md has the reasons.
func (t Timer) JudgeTrial(look Look) (_ Clock, _ TimerPhase, leave bool) {
	// No length of health ends a trial.
	t.Soak = t.Wait + t.Trial + armedLife
	c, phase := t.Judge(look)
	node := look.Node
	if c.Tried > 0 || node.idleOn().config == t.To || node.failsOn(t.To) || c.Age > t.Wait {
		c.Tried += look.Elapsed
	}
	if c.Silent += look.Elapsed; node != nil {
		c.Silent, c.Left = 0, c.Landed && !node.OnTrial
	}
	due := c.Tried >= t.Trial
	leave = due && node.idleOn().config != "" && node.OnTrial
	if c.Overtaken = c.Overtaken || phase == Disarmed; c.Overtaken {
		return c, phaseIf(Disarmed, node != nil && !node.OnTrial), leave
	}
	if due && c.Landed && !c.Left && (c.Silent >= t.After || node.failsOn(t.To)) {
		return c, Reverting, false
	}
	return c, phase, leave && phase == Armed
}

// failsOn reports a daemon that is Degraded on its way to the config.
func (n *OwnNode) failsOn(config string) bool {
	return n != nil && n.Annotations[StateKey] == StateDegraded && n.Annotations[DesiredConfigKey] == config && n.Annotations[CurrentConfigKey] != config
}

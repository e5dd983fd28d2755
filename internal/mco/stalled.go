package mco

// StalledOnCurrent reports a daemon that could not read its current config, and so has drained and written nothing for its desired one.
func (n Node) StalledOnCurrent() bool {
	return n.Ready() && n.Degraded() && ConfigMissingIn(n.Reason()) == n.Current() && !n.Updating() && !n.DrainedFor(n.Desired())
}

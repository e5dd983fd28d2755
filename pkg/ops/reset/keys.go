package reset

import (
	"cmp"
	"context"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/internal/node/sshkeys"
)

// planKeys finds SSH keys that were edited on the node, which the daemon's rewrite would leave.
func (w *workflow) planKeys(reading *node.Reading) error {
	target, _, err := sshkeys.Compare(w.node, w.target, reading)
	if err != nil {
		return err
	}
	// An old config that does not parse has a check of its own.
	_, edited, _ := sshkeys.Compare(w.node, cmp.Or(w.disk.old, w.target), reading)
	for _, file := range edited {
		if len(target.Keys) == 0 {
			w.Warnf("%s stays, since the config has no SSH key to put in its place: %s.", file.Path, file)
			continue
		}
		w.record.RepairsKeys = true
		w.Warnf("%s will be saved, and the config's SSH keys put back: %s.", file.Path, file)
	}
	return nil
}

// repairKeys comes last, since one of those keys may be the way in to a node that is down.
func (w *workflow) repairKeys(ctx context.Context, n mco.Node) error {
	if !w.record.RepairsKeys {
		return nil
	}
	reading, err := w.Nodes.Inspect(ctx, n, node.Query{Logins: true})
	if err != nil {
		return err
	}
	keyring, edited, err := sshkeys.Compare(n, w.target, reading)
	if err != nil || len(edited) == 0 {
		return err
	}
	request := ondisk.Request{SaveAs: w.record.ID, Revertible: true}
	for _, file := range edited {
		keyring.Repair(&request, file)
	}
	return w.applyOnTarget(ctx, n, request)
}

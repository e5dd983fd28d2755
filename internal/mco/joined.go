package mco

import "github.com/oc-mco/oc-mco/internal/mco/ondisk"

// Joined is Done for a new node. Its daemon copies Done from the config server's annotations before
// it has looked at the disk, and makes its first request, for an uncordon, only once that has passed.
func (n Node) Joined() bool {
	return n.Done() && !n.Updating() && n.Annotations[ondisk.DesiredDrainKey] != ""
}

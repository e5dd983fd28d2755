package ondisk

import (
	"regexp"
	"slices"
	"strings"
)

// OSTreeBootedPath exists on a node that boots an ostree deployment, which a RHEL worker does not.
const OSTreeBootedPath = "/run/ostree-booted"

// Deployment is one of ostree's. Its ID is CHECKSUM.SERIAL.
type Deployment struct {
	ID             string
	Booted, Pinned bool
}

// Deployments are in boot order, so the first is that of the next boot.
type Deployments []Deployment

var deploymentLine = regexp.MustCompile(`^([* ]) \S+ ([0-9a-f]{64}\.\d+)\b`)

// ParseDeployments reads the output of `ostree admin status`. Unlike rpm-ostree, that works before D-Bus has started.
func ParseDeployments(status string) (all Deployments) {
	for line := range strings.Lines(status) {
		if match := deploymentLine.FindStringSubmatch(line); match != nil {
			all = append(all, Deployment{ID: match[2], Booted: match[1] == "*"})
		} else if len(all) > 0 && strings.TrimSpace(line) == "Pinned: yes" {
			all[len(all)-1].Pinned = true
		}
	}
	return all
}

// Index is -1 for a deployment that is gone.
func (all Deployments) Index(id string) int {
	return slices.IndexFunc(all, func(d Deployment) bool { return d.ID == id })
}

// Booted is the zero value if none is.
func (all Deployments) Booted() Deployment {
	if i := slices.IndexFunc(all, func(d Deployment) bool { return d.Booted }); i >= 0 {
		return all[i]
	}
	return Deployment{}
}

// StepBack gives the arguments of rpm-ostree that bring a deployment closer to the next boot, or none if there is no such step.
// A rollback takes whichever deployment follows the booted one, and fails while another is staged.
func (all Deployments) StepBack(id string) []string {
	switch wanted, booted := all.Index(id), all.Index(all.Booted().ID); {
	case wanted <= 0 || booted < 0:
	case booted > 0:
		return []string{"cleanup", "-p"}
	case wanted == 1:
		return []string{"rollback"}
	}
	return nil
}

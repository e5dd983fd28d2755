package daemon

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
)

const deploymentsFile = "/var/lib/lab/deployments.json"

// deployments is what ostree keeps besides that of the next boot.
type deployments struct {
	// Last is the one that was last booted, and Earlier are those after it in the boot order.
	Last    Deployment
	Earlier []Deployment
	Pinned  []int
	Serials int
}

// etcOf is where the /etc of a deployment waits while another is booted.
func etcOf(d Deployment) string { return "/var/lib/lab/etc." + strconv.Itoa(d.Serial) }

func editDeployments(edit func(*deployments) error) error {
	all, err := ReadJSON[deployments](deploymentsFile)
	if err != nil {
		return err
	} else if all == nil {
		all = &deployments{}
	}
	before := fmt.Sprint(all)
	if err := edit(all); err != nil || fmt.Sprint(all) == before {
		return err
	}
	return WriteJSON(deploymentsFile, all)
}

// BootInto gives each deployment its own /etc. A new one starts with a copy of the last one's, and a rollback merges nothing.
func BootInto(next Deployment) error {
	return editDeployments(func(all *deployments) error {
		last := all.Last
		if all.Last = next; last.Serial == next.Serial {
			return nil
		}
		all.Earlier = slices.Insert(slices.DeleteFunc(all.Earlier, next.is), 0, last)
		const swap = `rm -rf "$1"; cp -a /etc "$1"; [ ! -d "$2" ] || { find /etc -mindepth 1 -delete; cp -a "$2/." /etc; rm -rf "$2"; }`
		return command("/bin/sh", "-ec", "PATH=/usr/bin; "+swap, "sh", etcOf(last), etcOf(next))
	})
}

func (d Deployment) is(other Deployment) bool { return d.Serial == other.Serial }

func (all *deployments) inBootOrder() ([]Deployment, error) {
	next, err := ReadJSON[Deployment](NextDeploymentFile)
	if err != nil {
		return nil, err
	}
	return append([]Deployment{*next}, slices.DeleteFunc(append([]Deployment{all.Last}, all.Earlier...), next.is)...), nil
}

func (all *deployments) dropUnpinned() error {
	order, err := all.inBootOrder()
	all.Earlier = slices.DeleteFunc(all.Earlier, func(d Deployment) bool {
		return err == nil && !d.is(order[0]) && !slices.Contains(all.Pinned, d.Serial) && os.RemoveAll(etcOf(d)) == nil
	})
	return err
}

// rollBack takes whichever deployment follows the booted one.
func (all *deployments) rollBack() error {
	order, err := all.inBootOrder()
	switch {
	case err != nil:
		return err
	case !order[0].is(all.Last):
		return errors.New("error: Staged deployment (remove with cleanup -p)")
	case len(order) < 2:
		return errors.New("error: No rollback deployment found")
	}
	return WriteJSON(NextDeploymentFile, order[1])
}

func (all *deployments) pin(index string, pinned bool) error {
	order, err := all.inBootOrder()
	i, _ := strconv.Atoi(index)
	if err != nil || i >= len(order) {
		return errors.Join(errors.New("error: Out of range deployment index "+index), err)
	}
	all.Pinned = slices.DeleteFunc(all.Pinned, func(serial int) bool { return serial == order[i].Serial })
	if pinned {
		all.Pinned = append(all.Pinned, order[i].Serial)
	}
	return nil
}

func (all *deployments) print(out io.Writer) error {
	order, err := all.inBootOrder()
	for _, d := range order {
		mark := " "
		if d.is(all.Last) {
			mark = "*"
		}
		fmt.Fprintf(out, "%s rhcos %064x.%d\n", mark, 1, d.Serial)
		if slices.Contains(all.Pinned, d.Serial) {
			fmt.Fprintln(out, "    Pinned: yes")
		}
		fmt.Fprintln(out, "    origin: <unknown origin type>")
	}
	return err
}

package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// daemonLook is the daemon's processes as pgrep lists them, and the last lines that matter of each log.
type daemonLook struct {
	processes string
	logs      map[string]string
}

func (l daemonLook) state() (state ondisk.DaemonState) {
	files := ondisk.CurrentDaemonLogs(slices.Collect(maps.Keys(l.logs)))
	for process := range strings.Lines(l.processes) {
		id, command, _ := strings.Cut(process, " ")
		pid, _ := strconv.Atoi(id)
		log := ondisk.NewDaemonLog(pid)
		for _, file := range files {
			for line := range strings.Lines(l.logs[file]) {
				log.Add(line)
			}
		}
		switch {
		case strings.Contains(command, ondisk.FirstBootCommand):
			state = max(state, ondisk.DaemonUpdating)
		case len(files) == 0:
			state = max(state, ondisk.DaemonUnknown)
		default:
			state = max(state, log.State())
		}
	}
	return state
}

func daemonState(looks []daemonLook) (state ondisk.DaemonState) {
	for _, look := range looks {
		if !state.InUpdate() {
			state = look.state()
		}
	}
	return state
}

// Daemon asks the node what its daemon is doing, in the boot that the API shows.
func (a *Access) Daemon(ctx context.Context, node mco.Node) (ondisk.DaemonState, error) {
	reading, err := a.Inspect(ctx, node, Query{Daemon: true, Contents: []string{ondisk.BootIDPath}})
	if err != nil {
		return ondisk.DaemonUnknown, err
	} else if strings.TrimSpace(string(reading.Contents[ondisk.BootIDPath])) != node.BootID() {
		return ondisk.DaemonUnknown, fmt.Errorf("%w, and has yet to tell the API", ErrRebooted)
	}
	return reading.Facts.Daemon, nil
}

// ConfirmDone says why a node does not count as Done yet, or returns nil. The annotation outlives a
// reboot and a restart of the daemon, so it counts only once the daemon that runs now has said the same.
func (a *Access) ConfirmDone(ctx context.Context, node mco.Node) error {
	switch {
	case !node.Ready():
		return errors.New("it is NotReady")
	case !node.Done() || node.Updating():
		return errors.New("its daemon has not reported Done")
	}
	state, err := a.Daemon(ctx, node)
	if err != nil {
		return fmt.Errorf("its daemon's log could not be read: %w", err)
	}
	return logDisagrees(state, node.Name, a.cluster.Advice)
}

// logDisagrees advises a next step, since a healthy daemon may never log its verdict again: an error that
// it failed to put on the Node stays the last line, and a verdict may have been rotated away.
func logDisagrees(state ondisk.DaemonState, node string, client advice.Client) error {
	switch {
	case state == ondisk.DaemonDone:
		return nil
	case state.InUpdate():
		return errors.New("its daemon " + state.String())
	}
	return fmt.Errorf("its daemon %s, although the Node says Done; if that lasts for minutes, have a new daemon validate the disk: %s", state,
		client.Kube("delete pod -n {name} -l k8s-app={name} --field-selector spec.nodeName={name}", mco.Namespace, mco.DaemonName, node))
}

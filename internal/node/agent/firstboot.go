//go:build linux

package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

const (
	firstBootUnit    = "oc-mco-firstboot.service"
	firstBootAgent   = ondisk.RunDir + "/firstboot-agent"
	firstBootRequest = ondisk.RunDir + "/firstboot.json"
	shutdownWait     = "10m"
)

// detachFirstBoot hands the request to systemd, since stopping the kubelet ends the caller's way in.
func (h host) detachFirstBoot(request ondisk.Request) error {
	config, err := ignition.Parse(request.FirstBoot.Ignition)
	if err != nil || len(config.Files()) == 0 {
		return errors.Join(errors.New("the Ignition config is empty or not valid"), err)
	}
	for _, file := range config.Files() {
		if _, err := itemOf(ondisk.Write{User: file.User, Group: file.Group}); err != nil {
			return fmt.Errorf("the owner of %s would make Ignition fail: %w", file.Path, err)
		}
	}
	// In this order, since the shutdown is what ends the unit.
	if isActive(firstBootUnit) || shuttingDown() {
		return nil
	}
	self, err := itemOf(ondisk.Write{Mode: 0o700, Self: true})
	if err != nil {
		return err
	}
	if err := errors.Join(h.remove(ondisk.FirstBootErrorPath), h.replace(firstBootAgent, self), store(h, firstBootRequest, request)); err != nil {
		return err
	}
	// The mount namespace keeps /boot read-only for everyone else. SELinux does not let systemd run a program in /run itself.
	_, err = run("systemd-run", "--collect", "--unit", firstBootUnit, "unshare", "--mount", firstBootAgent, "firstboot")
	return err
}

// firstBoot is the detached unit.
func (h host) firstBoot() error {
	var response ondisk.Response
	if err := h.armIgnition(&response); err != nil {
		failure := ondisk.FirstBootFailure{Cause: err.Error(), Written: len(response.Changed) > 0}
		return errors.Join(err, store(h, ondisk.FirstBootErrorPath, failure), startKubelet())
	}
	// logind may hold the shutdown back. A repeated request must find this unit meanwhile:
	// a second one would fail in the shutdown, and disarm Ignition.
	return sleep(shutdownWait)
}

func (h host) armIgnition(response *ondisk.Response) (err error) {
	lock, err := h.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	data, err := os.ReadFile(firstBootRequest)
	var request ondisk.Request
	if err == nil {
		err = errors.Join(json.Unmarshal(data, &request), h.remove(firstBootRequest))
	}
	if err != nil {
		return err
	}
	hold, err := h.holdDaemon(request, updateWait)
	if err != nil {
		return err
	}
	defer hold.release()
	if err := h.checkConfig(request); err != nil {
		return err
	}
	node, err := findNode(request.FirstBoot.Node, kubeconfigs)
	if err != nil {
		return fmt.Errorf("the node cannot reach the API to set its annotations: %w", err)
	}
	if _, err := run("mount", "-o", "remount,rw", "/boot"); err != nil {
		return err
	}
	var annotated map[string]string
	defer func() {
		if err == nil {
			return
		} else if len(response.Changed) > 0 {
			err = fmt.Errorf("%w; some files were changed already, and the old ones are in %s", err, ondisk.SavedPath(request.SaveAs))
		}
		err = errors.Join(err, h.remove(ondisk.FirstBootFlagPath), h.remove(ondisk.IgnitionConfigPath))
		if annotated != nil {
			_, undoing := node.annotate(annotated)
			err = errors.Join(err, undoing)
		}
	}()
	if err := hold.stopDaemon(); err != nil {
		return err
	}
	if err := h.replace(ondisk.IgnitionConfigPath, ownFile(0o600, request.FirstBoot.Ignition)); err != nil {
		return fmt.Errorf("writing %s: %w", ondisk.IgnitionConfigPath, err)
	}
	// A running daemon would have taken the new annotations for an update of its own.
	if annotated, err = node.annotate(request.FirstBoot.Annotations); err != nil {
		return err
	}
	// On a second run Ignition neither enables units nor removes files.
	if err := h.carryOut(request, response); err != nil {
		return err
	}
	if err := h.replace(ondisk.FirstBootFlagPath, ownFile(0o644, nil)); err != nil {
		return fmt.Errorf("writing %s: %w", ondisk.FirstBootFlagPath, err)
	}
	return h.rebootFor(ondisk.ForReset)
}

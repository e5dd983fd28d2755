//go:build linux

package nodes

import (
	"bufio"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

var threeFiles = []string{"/etc/nmstate/openshift/a/file", "/etc/nmstate/openshift/b/file", "/etc/nmstate/openshift/c/file"}

// holdAtOpen stops the agent the nth time it opens a folder, which it does to sync
// each change in it. The channel is closed then, and the agent waits until release.
func holdAtOpen(c harness.Cluster, node, folder string, nth int) (held <-chan struct{}, release func()) {
	c.T.Helper()
	// A process on the console leads to the node's files.
	console, err := c.Console(c.T.Context(), node, "sh", "-c", "exec 3<"+folder+"; echo open; read done")
	harness.Must(c.T, err)
	input, err := console.StdinPipe()
	harness.Must(c.T, err)
	output, err := console.StdoutPipe()
	harness.Must(c.T, errors.Join(err, console.Start()))
	_, err = bufio.NewReader(output).ReadString('\n')
	harness.Must(c.T, err)
	pid := console.Process.Pid
	for children := []byte(strconv.Itoa(pid)); len(children) > 0; children, _ = os.ReadFile(fmt.Sprintf("/proc/%[1]d/task/%[1]d/children", pid)) {
		pid, _ = strconv.Atoi(strings.TrimSpace(string(children)))
	}
	descriptor, err := unix.FanotifyInit(unix.FAN_CLASS_CONTENT|unix.FAN_CLOEXEC|unix.FAN_NONBLOCK, unix.O_RDONLY|unix.O_CLOEXEC)
	harness.Must(c.T, err)
	events := os.NewFile(uintptr(descriptor), "fanotify")
	harness.Must(c.T, unix.FanotifyMark(descriptor, unix.FAN_MARK_ADD, unix.FAN_OPEN_PERM|unix.FAN_ONDIR, unix.AT_FDCWD, fmt.Sprintf("/proc/%d/fd/3", pid)))
	_, _ = input.Close(), console.Wait()
	reached := make(chan struct{})
	go func() {
		var event unix.FanotifyEventMetadata
		for binary.Read(events, binary.NativeEndian, &event) == nil {
			if name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", event.Pid)); bytes.HasPrefix(name, []byte("mco-agent")) {
				if nth--; nth == 0 {
					_ = unix.Close(int(event.Fd))
					close(reached)
					return
				}
			}
			_, _ = binary.Write(events, binary.NativeEndian, unix.FanotifyResponse{Fd: event.Fd, Response: unix.FAN_ALLOW}), unix.Close(int(event.Fd))
		}
	}()
	c.T.Cleanup(func() { _ = events.Close() })
	return reached, func() { harness.Must(c.T, events.Close()) }
}

func TestAFullDiskOrAPowerCutLeavesEachFileWhole(t *testing.T) {
	c := harness.Use(t, shared)
	const node, repair = "worker-0", "mco drift node/worker-0 --repair --yes --via daemon"
	config := quietChange(c, threeFiles[0], "new\n", threeFiles[1], "new\n", threeFiles[2], "new\n")
	files := func() string {
		return strings.Join(strings.Fields(c.On(node, "cat "+strings.Join(threeFiles, " "))), " ")
	}
	edit := func() {
		c.On(node, "echo old | tee "+strings.Join(threeFiles, " "))
		c.Await(node, lab.DegradedBy("content mismatch"))
	}
	isTidy := func() {
		t.Helper()
		harness.Equal(t, "left behind", c.On(node, "find /etc /var/lib/oc-mco -name '.oc-mco-*' -o -name journal.json"), "")
	}

	edit()
	for _, folder := range []string{"/var/lib/oc-mco", path.Dir(threeFiles[2])} {
		c.On(node, "mkdir -p "+folder+"; mount -t tmpfs -o size=4k tmpfs "+folder+"; echo old >"+folder+"/file")
		c.OC(repair).Fails("no space left", "nothing was changed", "free some space")
		harness.Equal(t, "the files with "+folder+" full", files(), "old old old")
		isTidy()
		c.On(node, "umount "+folder)
	}

	// In the middle folder, the agent syncs its staged file, and then the rename.
	for _, cut := range []struct {
		nth         int
		after, next string
	}{{1, "old old old", "rolled back"}, {2, "new new old", "finished"}} {
		edit()
		held, release := holdAtOpen(c, node, path.Dir(threeFiles[1]), cut.nth)
		p := c.OC(repair)
		select {
		case <-held:
		case <-c.Ctx().Done():
			t.Fatal("the agent never got there:", p.Said())
		}
		bootID := c.Node(node).Status.NodeInfo.BootID
		harness.Must(t, c.PowerOff(c.Ctx(), node))
		release()
		harness.Must(t, errors.Join(p.Process.Signal(os.Interrupt), c.PowerOn(node)))
		p.Fails()
		c.Await(node, func(n *corev1.Node) bool { return n.Status.NodeInfo.BootID != bootID && kube.Ready(n) })
		harness.Equal(t, "the files after the cut", files(), cut.after)
		c.OC("mco drift --via ssh node/"+node).Exits(1, "unfinished-write")
		// The lab has no SELinux, so this restorecon only takes notes.
		c.On(node, `cp -a /usr/sbin /var/tmp/sbin; printf '#!/bin/sh\necho "$*" >>/run/relabelled\n' >/var/tmp/sbin/restorecon
			chmod +x /var/tmp/sbin/restorecon; mount --bind /var/tmp/sbin /usr/sbin`)
		c.OC("mco drift --repair --yes --via ssh node/" + node).Succeeds("the agent " + cut.next + " an interrupted write")
		relabelled := c.On(node, "umount -l /usr/sbin; rm -r /var/tmp/sbin; cat /run/relabelled")
		harness.Equal(t, "the first file is among "+relabelled, strings.Contains(relabelled, threeFiles[0]), true)
		harness.Equal(t, "the files", files(), "new new new")
		c.Await(node, lab.DoneOn(config))
		c.Settle()
		isTidy()
	}
	c.OC("mco drift --revert --yes --via ssh node/" + node).Succeeds()
	harness.Equal(t, "what was there before the cut", files(), "old old old")
	c.OC("mco drift --repair --yes --via ssh node/" + node).Succeeds()
}

func TestTheAgentIsSmallAndStaticAndStaysInItsRoot(t *testing.T) {
	agents, _ := filepath.Glob(harness.Bin("..", "internal", "node", "agents", "mco-agent-linux-*"))
	agents = slices.DeleteFunc(agents, func(name string) bool { return filepath.Ext(name) != "" })
	harness.Equal(t, "agents were built", len(agents) > 0, true)
	for _, agent := range agents {
		data, err := os.ReadFile(agent)
		harness.Must(t, err)
		program, err := elf.NewFile(bytes.NewReader(data))
		harness.Must(t, err)
		harness.Equal(t, agent+" is under 12 MB", len(data) < 12_000_000, true)
		harness.Equal(t, agent+" needs a loader", program.Section(".interp") != nil, false)
	}

	outside := harness.File(t, "file", "outside")
	root := filepath.Join(filepath.Dir(outside), "root")
	harness.Must(t, errors.Join(os.Mkdir(root, 0o700), os.Symlink(filepath.Dir(outside), root+"/absolute"), os.Symlink("..", root+"/parent"),
		os.Symlink("../file", root+"/link")))
	for _, step := range []struct{ request, want string }{
		{`"write":[{"path":"/absolute/file","mode":384},{"path":"/parent/file","mode":384},{"path":"/link","mode":384}]`, `"changed"`},
		{`"remove":["/parent/file","/absolute/file"]`, `"changed"`},
		{`"write":[{"path":"/../file","mode":384}]`, "not a clean absolute path"},
		{`"save":["/link"],"saveAs":"../../../.."`, "cannot name a folder"},
	} {
		harness.Start(t, os.Environ(), "sh", "-c", `echo "$0" | "$1" apply "$2"`,
			fmt.Sprintf(`{"version":%d,"saveAs":"job",%s}`, ondisk.ProtocolVersion, step.request),
			harness.Bin("..", "internal", "node", "agents", "mco-agent-linux-"+runtime.GOARCH), root).Succeeds(step.want)
		contents, err := os.ReadFile(outside)
		harness.Must(t, err)
		harness.Equal(t, "the file outside", string(contents), "outside")
	}
}

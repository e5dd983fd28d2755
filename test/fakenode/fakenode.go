// Package fakenode is a node.Runner in memory, for the tests of a workflow's driver.
package fakenode

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// Agent is the program that a request to write the agent itself leaves.
const Agent = "the agent"

// Nodes are the machines by name. Any other node is unreachable.
type Nodes map[string]*Node

// Options makes a workflow use these nodes.
func (nodes Nodes) Options() node.Options { return node.WithRunner(node.Options{}, nodes) }

// Node is one machine. Its agent checks BootID and OnConfig, and changes files, units and the force file.
// It does not save files, reboot or play the daemon: a test does that in OnRequest.
type Node struct {
	Files map[string]ondisk.Write
	// Units holds what systemctl is-enabled prints.
	Units map[string]string
	// Facts are in every reading. System.BootID defaults to the Node's.
	Facts node.Facts
	// Err fails every call.
	Err error
	// Requests are all that were sent.
	Requests []ondisk.Request
	// OnRequest runs first, and may change the node. If it returns a response, the request is not carried out.
	OnRequest func(ondisk.Request) *ondisk.Response

	mutex sync.Mutex
}

// New is a healthy node whose disk matches the entries of a config.
func New(entries ...ondisk.Entry) *Node {
	n := &Node{Files: map[string]ondisk.Write{}, Units: map[string]string{}}
	n.Facts.Daemon = ondisk.DaemonDone
	n.Facts.System = node.System{Architecture: "amd64", DaemonRuns: true, VitalUnitsRun: true}
	for _, unit := range ondisk.VitalUnits {
		n.Units[unit] = "enabled"
	}
	for _, entry := range entries {
		switch {
		case entry.Masked:
			n.Files[entry.Path] = ondisk.Write{Link: "/dev/null"}
			n.Units[entry.Unit] = "masked"
			continue
		case !entry.EnablementOnly && !entry.Optional:
			n.Files[entry.Path] = entry.Write()
		}
		if entry.Enabled != nil {
			n.setEnabled(entry.Unit, *entry.Enabled)
		}
	}
	return n
}

// Put writes a file with mode 0644.
func (n *Node) Put(name, contents string) *Node {
	n.Files[name] = ondisk.Write{Path: name, Mode: 0o644, Contents: []byte(contents)}
	return n
}

func (n *Node) setEnabled(unit string, enabled bool) {
	n.Units[unit] = "disabled"
	if enabled {
		n.Units[unit] = "enabled"
	}
}

var renderedName = regexp.MustCompile(`rendered-[a-z0-9.-]+-[0-9a-f]{32}`)

func (n *Node) configName(name string) string {
	return string(renderedName.Find(n.Files[name].Contents))
}

func (n *Node) bootID(target mco.Node) string { return cmp.Or(n.Facts.System.BootID, target.BootID()) }

// with runs work on a node, one call at a time.
func (nodes Nodes) with(ctx context.Context, name string, work func(*Node)) error {
	n := nodes[name]
	if n == nil {
		return fmt.Errorf("%w %s", node.ErrUnreachable, name)
	}
	n.mutex.Lock()
	defer n.mutex.Unlock()
	err := cmp.Or(ctx.Err(), n.Err)
	if err == nil {
		work(n)
	}
	return err
}

// Inspect answers only what was asked, apart from the Facts.
func (nodes Nodes) Inspect(ctx context.Context, target mco.Node, query node.Query) (reading *node.Reading, err error) {
	err = nodes.with(ctx, target.Name, func(n *Node) {
		reading = &node.Reading{
			Disk: ondisk.NewDisk(), Facts: n.Facts,
			Contents: map[string][]byte{}, ConfigNames: map[string]string{}, Owners: map[string]node.Owner{},
		}
		reading.Facts.System.BootID = n.bootID(target)
		for _, unit := range query.Units {
			reading.Units[unit] = n.Units[unit]
		}
		files := maps.Clone(n.Files)
		files[ondisk.BootIDPath] = ondisk.Write{Contents: []byte(n.bootID(target) + "\n")}
		for name, file := range files {
			answer(reading, query, name, file)
		}
	})
	return reading, err
}

func answer(reading *node.Reading, query node.Query, name string, file ondisk.Write) {
	state := ondisk.FileState{Mode: file.Mode, Checksum: ondisk.Checksum(file.Contents), Resolved: name}
	if file.Link != "" {
		state = ondisk.FileState{Mode: fs.ModeSymlink | fs.ModePerm, Resolved: file.Link}
	}
	keys := query.Logins && strings.HasPrefix(name, "/home/core/.ssh/authorized_keys")
	globbed := slices.ContainsFunc(query.Globs, func(glob string) bool { matched, _ := path.Match(glob, name); return matched })
	if slices.Contains(query.Paths, name) || globbed || keys || (query.Systemd && path.Dir(name) == ondisk.UnitDir) {
		reading.Files[name] = state
		user, group := cmp.Or(file.User, "0"), cmp.Or(file.Group, "0")
		reading.Owners[name] = node.Owner{UID: user, User: user, GID: group, Group: group}
	}
	differs := query.Unless[name] != "" && query.Unless[name] != state.Checksum
	if slices.Contains(query.Contents, name) || keys || differs || query.UnlessSpec[name] != "" {
		reading.Contents[name] = file.Contents
	}
	if slices.Contains(query.ConfigNames, name) {
		reading.ConfigNames[name] = string(renderedName.Find(file.Contents))
	}
}

// Send records the request, and carries it out.
func (nodes Nodes) Send(ctx context.Context, target mco.Node, request ondisk.Request) (response ondisk.Response, err error) {
	err = nodes.with(ctx, target.Name, func(n *Node) {
		n.Requests = append(n.Requests, request)
		if n.OnRequest != nil {
			if scripted := n.OnRequest(request); scripted != nil {
				response = *scripted
				return
			}
		}
		switch onDisk := n.configName(ondisk.CurrentConfigPath); {
		case request.BootID != "" && request.BootID != n.bootID(target):
			response.Rebooted = true
		case request.OnConfig != "" && onDisk != "" && onDisk != request.OnConfig:
			response.Overtaken = true
		default:
			n.carryOut(request)
			response.Changed = request.Paths()
		}
	})
	return response, err
}

func (n *Node) carryOut(request ondisk.Request) {
	for _, name := range request.Paths() {
		delete(n.Files, name)
	}
	for _, write := range request.Write {
		if write.Self {
			write.Contents = []byte(Agent)
		}
		n.Files[write.Path] = write
	}
	for unit, enabled := range request.Units {
		n.setEnabled(unit, enabled)
	}
	switch request.ForceFile {
	case ondisk.ForceCreate:
		n.Put(ondisk.ForceFilePath, "")
	case ondisk.ForceRemove:
		delete(n.Files, ondisk.ForceFilePath)
	}
}

// AgentChecksum is that of Agent.
func (Nodes) AgentChecksum(mco.Node) (string, error) { return ondisk.Checksum([]byte(Agent)), nil }

// Close has nothing to remove.
func (Nodes) Close(context.Context) {}

// Sweep has nothing to remove.
func (Nodes) Sweep(context.Context) {}

package show

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// NodesOptions says which file to read on the nodes of pool/NAME, or on node/NAME.
type NodesOptions struct {
	Options
	Nodes ops.NodeOptions
}

// OnDisk groups the nodes by what one file holds.
type OnDisk struct {
	Path string `json:"path"`
	// Config is the pool's target or the node's config. Managed says whether that has the file.
	Config  string   `json:"config"`
	Managed bool     `json:"managed"`
	Groups  []Group  `json:"groups"` // The largest comes first.
	Unread  []Unread `json:"unread"` // The nodes that could not be read.
}

// Group is the nodes that have the same.
type Group struct {
	Nodes []string `json:"nodes"`
	// Details has the mode and the owner, or says what is there in place of a file.
	Details []string `json:"details"`
	// Checksum is the SHA-256 of the contents. That of a secret needs --show-secrets (ShowSecrets in Go).
	Checksum string `json:"sha256,omitempty"`
	Matches  bool   `json:"matches"` // Whether the contents, the mode and the owner are the config's.
	// Diff goes from the config to the disk. Text has the contents of a file that the config does not have.
	Diff string `json:"diff,omitempty"`
	Text string `json:"text,omitempty"`
}

// Unread is a node, and why it could not be read.
type Unread struct {
	Name  string `json:"name"`
	Error string `json:"error"`
}

// held is what one node has at a path. Through a link, all but link is of the file that it leads to.
type held struct {
	exists bool
	link   string
	file   ondisk.FileState
	owner  node.Owner
}

// OnNodes writes nothing. A node that cannot be read is an error for that node only.
func OnNodes(ctx context.Context, target *ops.Cluster, options NodesOptions) (*OnDisk, error) {
	c := cluster.Of(target)
	kind, name := resolve.Split(options.Config)
	chosen := ops.Target{Pool: name}
	if kind == resolve.Node {
		chosen = ops.Target{Nodes: []string{name}}
	}
	if (kind != resolve.Pool && kind != resolve.Node) || options.Path == "" {
		return nil, errors.New("--nodes needs pool/NAME or node/NAME, and a path")
	} else if c.Offline() {
		return nil, errors.New("--nodes reads the nodes' disks, so it does not work with --offline")
	}
	s, err := c.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := resolve.NodesOf(s, chosen)
	if err != nil {
		return nil, err
	}
	config, err := (&resolve.Finder{Open: func() (*ops.Cluster, error) { return target, nil }}).Config(ctx, options.Config)
	if err != nil {
		return nil, err
	}
	entry, managed, err := entryAt(config.Config, options.Path)
	if err != nil {
		return nil, err
	}
	access, err := node.NewAccess(c, options.Nodes, "show/"+chosen.String(), func(string) {})
	if err != nil {
		return nil, err
	}
	defer access.Close(ctx)
	found, contents, problems := make([]held, len(nodes)), make([][]byte, len(nodes)), make([]error, len(nodes))
	access.Each(nodes, func(i int, n mco.Node) { found[i], contents[i], problems[i] = read(ctx, access, n, entry) })
	result := &OnDisk{Path: entry.Path, Config: config.Name, Managed: managed, Groups: []Group{}, Unread: []Unread{}}
	places := map[held]int{}
	for i, n := range nodes {
		if problems[i] != nil {
			result.Unread = append(result.Unread, Unread{n.Name, problems[i].Error()})
			continue
		} else if _, known := places[found[i]]; !known {
			places[found[i]] = len(result.Groups)
			result.Groups = append(result.Groups, found[i].describe(contents[i], entry, managed, options.ShowSecrets))
		}
		group := &result.Groups[places[found[i]]]
		group.Nodes = append(group.Nodes, n.Name)
	}
	slices.SortStableFunc(result.Groups, func(a, b Group) int { return len(b.Nodes) - len(a.Nodes) })
	return result, ctx.Err()
}

// entryAt takes the name of one of the config's units, or any full path.
func entryAt(config *mco.Config, given string) (_ ondisk.Entry, managed bool, _ error) {
	entries, err := config.Entries()
	for _, entry := range entries {
		if diff.SamePath(given, entry.Path) || slices.Contains([]string{given, given + ".service"}, strings.TrimPrefix(entry.Path, ondisk.UnitDir+"/")) {
			return entry, !entry.EnablementOnly, nil
		}
	}
	if err == nil && !path.IsAbs(given) {
		err = fmt.Errorf("%s has no unit %q; give the full path of a file", config.Name, given)
	}
	return ondisk.Entry{Path: path.Clean(given)}, false, cmp.Or(err, checkReadable(path.Clean(given)))
}

// checkReadable keeps clear of such files as /proc/kmsg, whose reader blocks, and takes what it reads away from others.
func checkReadable(file string) error {
	special := lint.Within(file, "/proc") || lint.Within(file, "/sys") || lint.Within(file, "/dev")
	if special && file != ondisk.CmdlinePath && !lint.Within(file, "/proc/sys") {
		return fmt.Errorf("%s is not on a disk; of such files, only %s and those in /proc/sys are read", file, ondisk.CmdlinePath)
	}
	return nil
}

func read(ctx context.Context, access *node.Access, n mco.Node, entry ondisk.Entry) (h held, contents []byte, _ error) {
	for name := entry.Path; ; name = h.link {
		reading, err := access.Inspect(ctx, n, node.Query{Paths: []string{name}, Unless: map[string]string{name: ondisk.Checksum(entry.Contents)}})
		if err != nil {
			return h, nil, err
		}
		h.file, h.exists = reading.Files[name]
		h.owner = reading.Owners[name]
		if h.file.Mode.Type() != fs.ModeSymlink || h.link != "" {
			if h.file.Checksum == ondisk.Checksum(entry.Contents) {
				return h, entry.Contents, nil
			}
			return h, reading.Contents[name], nil
		} else if h.link = h.file.Resolved; checkReadable(h.link) != nil {
			return h, nil, nil
		}
	}
}

func (h held) describe(contents []byte, entry ondisk.Entry, managed, showSecrets bool) Group {
	g := Group{Details: []string{}}
	if h.link != "" {
		g.Details = append(g.Details, "a link to "+h.link)
	}
	switch {
	case !h.exists:
		g.Details, g.Matches = append(g.Details, "no such file"), managed && entry.Optional && h.link == ""
		return g
	case h.file.Mode.IsDir():
		g.Details = append(g.Details, "a folder")
		return g
	case h.file.Checksum == "":
		g.Details, g.Matches = append(g.Details, "no file that can be read"), entry.Masked && h.link == "/dev/null"
		return g
	}
	g.Details = append(g.Details, "mode "+ondisk.Octal(h.file.Mode), "owner "+h.owner.User+":"+h.owner.Group)
	g.Matches = managed && !entry.Masked && h.link == "" && h.file.Checksum == ondisk.Checksum(entry.Contents) &&
		h.file.Mode == entry.Mode && h.owner.Is(entry.User, entry.Group)
	place := redact.File{Path: entry.Path, Mode: h.file.Mode}
	if managed {
		place.Mode &= entry.Mode
	}
	// A secret is known by its path, which a link would hide.
	if h.link != "" && (redact.File{Path: h.link, Mode: place.Mode}).Holds(string(contents)) {
		place.Mode = 0
	}
	if showSecrets || !place.Holds(string(contents)) {
		g.Checksum = h.file.Checksum
	}
	switch {
	case ondisk.Checksum(contents) != h.file.Checksum:
		g.Details = append(g.Details, "too large to show, or changed while it was read")
	case managed:
		change := diff.OnDisk(entry.Path, place.Mode, entry.Contents, contents, showSecrets)
		g.Diff, g.Details = change.Diff, append(g.Details, change.Notes...)
	case diff.Binary(contents):
		g.Details = append(g.Details, "binary, "+mco.Count(len(contents), "byte"))
	case showSecrets:
		g.Text = string(contents)
	default:
		g.Text = place.Mask(string(contents))
	}
	return g
}

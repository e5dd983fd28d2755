package ondisk

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
)

// Rescue puts a config on a node with no help from the cluster, so that all it
// can go by is the node's own disk.
type Rescue struct {
	// Old is currentconfig, or nil if that is absent or damaged.
	Old, Target *Rendered
	// Disk holds the Entries of both, and the enablement of VitalUnits.
	Disk    Disk
	Layered bool
}

// RescuePaths lists the files that NewRescue needs.
var RescuePaths = append([]string{CurrentImagePath}, ConfigCopies...)

// NewRescue starts one from the contents of RescuePaths, and lists the configs that the node holds. The caller sets Target, and then Disk.
func NewRescue(files map[string][]byte) (rescue Rescue, copies []Copy) {
	for _, path := range ConfigCopies {
		if data, found := files[path]; found {
			copies = append(copies, ParseCopy(path, data))
		}
	}
	if i := slices.IndexFunc(copies, func(c Copy) bool { return c.Path == CurrentConfigPath }); i >= 0 {
		rescue.Old = copies[i].Rendered
	}
	rescue.Layered = len(bytes.TrimSpace(files[CurrentImagePath])) > 0
	return rescue, copies
}

// ImageStays is what a rescue cannot do for a layered node.
const ImageStays = "The node keeps its layered image. If that is what keeps the kubelet from starting, run rpm-ostree rollback -r on the node."

// Verdict is the outcome of one named check.
type Verdict struct {
	Check   string
	Problem error
}

// RescueSkippable lists the checks of a Rescue that may be waived.
var RescueSkippable = []string{"target-hash", "target-pool", "old-config", "credentials", "pacemaker"}

// Entries lists all that has to be read of the disk.
func (r Rescue) Entries() []Entry { return slices.Concat(r.oldEntries(), r.Target.Entries) }

func (r Rescue) oldEntries() []Entry {
	if r.Old == nil {
		return nil
	}
	return r.Old.Entries
}

// Request leaves currentconfig alone, and takes away any force file.
func (r Rescue) Request() Request {
	request := Rewrite(r.oldEntries(), r.Target.Entries, r.Disk)
	request.Revertible, request.ForceFile, request.Restart = true, ForceRemove, true
	if r.Old != nil {
		request.OnConfig = r.Old.Name
	}
	return request
}

// Marked is the Request for a rescue that a reset has to finish.
func (r Rescue) Marked() Request {
	request := r.Request()
	if r.Old != nil {
		request.MarkRescue(r.Old.Name, r.Target.Name)
	}
	return request
}

// Update is the forced one that the daemon would make after the rescue.
func (r Rescue) Update() Update {
	request := r.Request()
	return Update{Old: r.Target.Entries, Target: r.Target.Entries, Release: r.Target.Origin.Release, Disk: r.Disk.After(request), OnConfig: request.OnConfig}
}

// Credentials lists the edited ones that the rescue replaces.
func (r Rescue) Credentials() []string {
	return EditedCredentials(r.Request().Paths(), r.Disk, r.Entries())
}

// HoldsDaemon reports whether the daemon's validation fails afterwards, which keeps it from any update.
func (r Rescue) HoldsDaemon() bool {
	return Degrading(Compare(r.oldEntries(), r.Disk.After(r.Request())))
}

// Verdicts runs the checks.
func (r Rescue) Verdicts() []Verdict {
	unless := func(check string, fine bool, format string, args ...any) Verdict {
		if fine {
			return Verdict{Check: check}
		}
		return Verdict{check, fmt.Errorf(format, args...)}
	}
	target := r.Target
	verdicts := []Verdict{
		unless("target-hash", target.Intact, "the content of %s does not hash to its name, so it was edited or censored; pick another config", target.Name),
		unless("not-layered", !r.Layered || (target.Origin.Release != "" && !ReleaseBefore(target.Origin.Release, "4.20")),
			"the node boots a layered image, and before 4.20 its daemon would drain and reboot it as it leaves Degraded, whatever else is down; "+
				"once the API is up, run %s", advice.Client{}.MCO("reset node/NAME")),
		unless("old-config", r.Old != nil,
			"%s is absent or damaged, so the files of the node's present config cannot be removed, and its pool and release cannot be checked",
			CurrentConfigPath),
		{"will-boot", BootProblem(r.oldEntries(), target.Ignition, r.Disk)},
		{"paths", r.Disk.InTheWay(r.Request().Paths())},
	}
	if r.Disk.Pacemaker {
		verdicts = append(verdicts, Verdict{"pacemaker", r.Disk.RestartProblem()})
	}
	if r.Old == nil {
		return verdicts
	}
	poolCheck := "target-pool"
	if slices.ContainsFunc([]*Rendered{r.Old, target}, (*Rendered).ForControlPlane) {
		poolCheck = "target-role"
	}
	fields := FirstBootFields(r.Old.Ignition, target.Ignition, r.Old.OS.FIPS != target.OS.FIPS)
	return append(verdicts,
		unless(poolCheck, r.Old.Pool() == target.Pool(),
			"%s is for pool/%s, and the node is on a config of pool/%s; pick a config of the node's pool", target.Name, target.Pool(), r.Old.Pool()),
		Verdict{"same-release", ReleaseProblem(r.Old.Name, r.Old.Origin, target.Name, target.Origin, "pick a config of the node's own release")},
		Verdict{"reconcilable", FirstBootProblem(r.Old.Name, target.Name, fields, "pick another config, or replace the machine")})
}

// ForControlPlane reports a config for nodes that hold an etcd member.
func (r *Rendered) ForControlPlane() bool { return r.Pool() == "master" || r.Pool() == "arbiter" }

// Remaining says what is left to do after a rescue that could not reach the API.
func (r Rescue) Remaining(client advice.Client, node string) []string {
	daemon := "Pause the node's pool at once. The daemon will find no drift. It may report Done on the bad config, " +
		"so that the operator updates the next node, or it may reboot this node for its desiredConfig."
	if r.HoldsDaemon() {
		daemon = "The node will be Degraded, since its disk no longer matches " + r.Old.Name + ". " +
			"That keeps the daemon from applying anything, so do not create the force file."
	}
	return []string{
		daemon,
		fmt.Sprintf("Revert the MachineConfig that broke the node; %s helps to find it.", client.MCO("doctor")),
		fmt.Sprintf("Finish one node at a time with %s, which reboots it once.", client.MCO("reset node/{name}", strings.ToLower(node))),
	}
}

// Rescued says that the disk has the files of To, though currentconfig names
// From. That looks like drift, and to undo it would bring the bad config back.
type Rescued struct {
	Versioned
	From string `json:"from"`
	To   string `json:"to"`
}

// MarkRescue adds the record to a request that leaves currentconfig alone. The reset that follows removes it.
func (r *Request) MarkRescue(from, to string) {
	if from != to {
		record, _ := json.Marshal(Rescued{Versioned{FormatVersion}, from, to})
		r.Write = append(r.Write, Write{Path: RescuedPath, Mode: 0o600, Contents: record})
	}
}

// RescueIn is nil unless the files hold the record of a rescue from the config that currentconfig still names.
func RescueIn(files map[string][]byte, current string) (*Rescued, error) {
	data, found := files[RescuedPath]
	if !found {
		return nil, nil
	}
	record, err := ParseRecord[Rescued](RescuedPath, data)
	if err != nil || record.From != current {
		return nil, err
	}
	return &record, nil
}

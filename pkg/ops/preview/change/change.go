// Package change reads a change from files as people keep them, merges it with the cluster's objects, and has it previewed.
package change

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

// Inputs says where a change is.
type Inputs struct {
	// Files are manifests, folders, archives or "-" for Stdin, and Kustomizations are folders to build.
	Files, Kustomizations []string
	Stdin                 io.Reader
	// Delete has NAME for a MachineConfig, or KIND/NAME.
	Delete []string
	// Base is the old version of the files, or the checkout that holds it. FilesDir is where Butane finds local files.
	Base, FilesDir string
	// Replace has each object take the place of the cluster's, where it would be merged with it.
	Replace bool
}

// Given reports whether there is a change at all.
func (in Inputs) Given() bool { return len(in.Files)+len(in.Kustomizations)+len(in.Delete) > 0 }

// Skipped is something that can change nodes, and is not previewed.
type Skipped struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	File    string `json:"file"`    // The file that holds the object.
	Message string `json:"message"` // Why it cannot be previewed.
}

// Change is what some files and deletions ask for.
type Change struct {
	// Objects are in the order of the files.
	Objects   []*Object
	deletions []deletion
	Skipped   []Skipped
	// Others lists the kinds in the files that have nothing to do with nodes.
	Others   []string
	Warnings lint.Warnings
}

// Object is one of cluster.ChangeKinds, as it was written.
type Object struct {
	*mco.Object
	File     string
	Document json.RawMessage
	Where    func(field string) string

	merge merge
	// earlier is its Document in the base.
	earlier    json.RawMessage
	fromButane bool
	// builtIn is the folder of the kustomization that has made it, and unlisted is set if it lies in the folder of one that does not use it.
	builtIn  string
	unlisted bool
	// outlives is set if it stays in the cluster when it leaves the files, as one of an ACM policy does.
	outlives bool
}

func (o *Object) ref() string { return mco.Ref(o.Kind, o.Name) }

func (o *Object) edit() mco.Edit {
	return mco.Edit{Kind: o.Kind, Name: o.Name, File: o.File, Document: o.Document, Where: o.Where}
}

// Rewrite has another object applied, exactly as it is, in the name of this one's file.
func (o *Object) Rewrite(object *mco.Object) { o.Object, o.merge = object, exactly }

type deletion struct {
	mco.Edit
	// mustExist is set for one that the user has typed, and inBase for an object that only the base has.
	mustExist, inBase bool
}

// Add puts in an object that is applied exactly as it is. Place says where it comes from.
func (c *Change) Add(object *mco.Object, place string) {
	c.Objects = append(c.Objects, &Object{Object: object, Where: func(string) string { return place }, merge: exactly})
}

// Delete takes a Ref.
func (c *Change) Delete(ref string) {
	kind, name := mco.SplitRef(ref)
	c.deletions = append(c.deletions, deletion{Edit: mco.Edit{Kind: kind, Name: name}})
}

// Read changes nothing, and contacts nothing.
func Read(client advice.Client, in Inputs) (*Change, error) {
	if !in.Given() {
		return nil, errors.New("no change was given; give -f FILE, -k DIR or --delete NAME")
	} else if in.Base != "" && len(in.Files)+len(in.Kustomizations) == 0 {
		return nil, errors.New("--base is the old version of the files; give the new one with -f or -k")
	}
	r := newReader(client, in.FilesDir)
	if r.mayBeEmpty = in.Base != ""; in.Base != "" {
		r.leftOut = realPath(in.Base)
	}
	if err := r.readAll(in); err != nil {
		return nil, err
	} else if err := r.dropRepeats(); err != nil {
		return nil, err
	}
	r.trustButaneOutputs()
	for _, object := range r.Objects {
		if in.Replace {
			object.merge = undoing
		}
	}
	for _, argument := range in.Delete {
		kind, name, err := readDeletion(argument)
		if err != nil {
			return nil, err
		}
		r.deletions = append(r.deletions, deletion{Edit: mco.Edit{Kind: kind.Name, Name: name}, mustExist: true})
	}
	if in.Base != "" {
		if err := r.compareWithBase(in); err != nil {
			return nil, err
		}
	}
	r.warnOfUnlisted()
	r.Skipped = []Skipped{}
	for _, unknown := range r.unknown {
		r.Skipped = append(r.Skipped, unknown.Skipped)
	}
	return r.Change, r.checkDeletions()
}

// dropRepeats keeps one of the objects that share a name, provided that they agree.
func (c *Change) dropRepeats() error {
	var kept []*Object
	places := map[string]int{}
	for _, object := range c.Objects {
		i, repeated := places[object.ref()]
		if !repeated {
			places[object.ref()], kept = len(kept), append(kept, object)
			continue
		}
		earlier, remedy := kept[i], "remove one of them, or name only the folder that this cluster gets"
		if earlier.fromButane != object.fromButane {
			remedy = "run butane again, or remove one of them"
		}
		if earlier.Digest() != object.Digest() && (earlier.fromButane == object.fromButane || !sameOnDisk(earlier.Object, object.Object)) {
			first, second := earlier.Where(""), object.Where("")
			if first == second && earlier.builtIn != object.builtIn {
				first, second = cmp.Or(earlier.builtIn, first), cmp.Or(object.builtIn, second)
			}
			return fmt.Errorf("%s and %s give %s different contents; %s", first, second, object.edit(), remedy)
		} else if object.builtIn = cmp.Or(object.builtIn, earlier.builtIn); earlier.fromButane {
			// The output is what gets applied, and its spelling decides whether a node reboots.
			kept[i] = object
		}
	}
	c.Objects = kept
	return nil
}

// sameOnDisk allows for another version of Butane, which may encode files differently.
func sameOnDisk(a, b *mco.Object) bool {
	first, firstErr := mco.As[mco.Config](a)
	second, secondErr := mco.As[mco.Config](b)
	if firstErr != nil || secondErr != nil || !maps.Equal(a.Labels, b.Labels) || effects.TooLarge(first, second) {
		return false
	}
	changes, err := diff.Compare(first, second, false)
	return err == nil && !slices.ContainsFunc(changes, func(c diff.Change) bool { return c.Status != diff.Rewritten })
}

func (c *Change) checkDeletions() error {
	applied, deleted := map[string]*Object{}, map[string]bool{}
	for _, object := range c.Objects {
		applied[object.ref()] = object
	}
	var kept []deletion
	for _, d := range c.deletions {
		if object := applied[d.Ref()]; object != nil {
			return fmt.Errorf("%s is both in %s and to be deleted; drop one", d, object.Where(""))
		} else if deleted[d.Ref()] {
			continue
		}
		deleted[d.Ref()] = true
		builtIn := d.Kind == mco.KindPool && slices.Contains([]string{mco.MasterPool, mco.WorkerPool, mco.ArbiterPool}, d.Name)
		if builtIn || slices.Contains([]string{mco.KindNode, mco.KindImage, mco.KindMachineConfiguration}, d.Kind) {
			message := d.Place("") + ": its deletion is not previewed: the cluster needs this object; keep it, and take out what you no longer want"
			c.Skipped = append(c.Skipped, Skipped{d.Kind, d.Name, d.File, message})
		} else {
			kept = append(kept, d)
		}
	}
	c.deletions = kept
	return nil
}

// shortNames are those that oc takes, and a few that people use.
var shortNames = map[string]cluster.Kind{
	"mc": cluster.Configs, "mcp": cluster.Pools, "pool": cluster.Pools, "ctrcfg": cluster.RuntimeConfigs, "mosc": cluster.OSConfigs,
	"idms": cluster.DigestMirrorSets, "itms": cluster.TagMirrorSets, "icsp": cluster.ContentSourcePolicies,
}

// readDeletion takes NAME, and TYPE/NAME in any spelling that oc takes.
func readDeletion(argument string) (cluster.Kind, string, error) {
	spelt, name, typed := strings.Cut(argument, "/")
	if !typed {
		spelt, name = "mc", argument
	}
	spelt, _, _ = strings.Cut(strings.ToLower(spelt), ".")
	kind := shortNames[spelt]
	for _, known := range cluster.ChangeKinds {
		if spelt == strings.ToLower(known.Name) || spelt == known.Resource {
			kind = known
		}
	}
	if kind.Name == "" || name == "" || strings.Contains(name, "/") {
		return kind, "", fmt.Errorf("--delete is %q; use the NAME of a MachineConfig, or KIND/NAME for a KubeletConfig, ContainerRuntimeConfig, "+
			"mirror set, MachineOSConfig or pool", argument)
	}
	return kind, name, nil
}

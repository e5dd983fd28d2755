package rules

import (
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// CannotJoin is the id of this finding.
const CannotJoin = "new-node-cannot-join"

var _ = register(rule{
	ID: CannotJoin, Order: 240, Stage: newMachines, Find: findJoinProblems,
	Meaning: "User-data is absent, asks for a missing pool, has an expired or stale CA, is too large for its platform, or is in a spec that the " +
		"boot image cannot read. Or a Machine has had no node for twice `--stuck-after`. Windows machines are left out.",
	Remedy: "Point the MachineSet at other user-data, or update the CA.",
	Details: "A boot image's release is read from its name. Where the name gives none, as on AWS, it is taken to be the release that was installed. " +
		"The evidence says which.",
})

func findJoinProblems(e *exam) {
	all := allUserData(e)
	var distrusting []userData
	for _, data := range mco.Filter(all, userData.inUse) {
		switch {
		case e.Secrets[data.name] == nil && e.Secrets != nil && (!e.Partial || hasUnmadeMachine(e, data)):
			f := reportUserData(e, "secret/"+data.name+" does not exist, so no machine can be created from it", data)
			if e.Partial {
				f.Summary = "secret/" + data.name + " is not among the secrets that were read, and no machine is created from it"
			}
			repoint(e, f, all, data.sets, strings.TrimSuffix(strings.TrimSuffix(data.name, "-managed"), "-user-data"))
		case data.pointer != nil:
			findUnservedPool(e, all, data)
			findUnreadableSpec(e, all, data)
			findOversize(e, data)
			if authorityProblem(e, data.pointer) != "" {
				distrusting = append(distrusting, data)
			}
		}
	}
	if len(distrusting) > 0 {
		reportBadAuthority(e, distrusting)
	}
	findMachinesWithoutNode(e)
}

func reportUserData(e *exam, summary string, secrets ...userData) *Finding {
	f := e.report(Warning, "%s", summary)
	for _, data := range secrets {
		f.about("secret", data.name)
		for _, set := range data.sets {
			f.about("machineset", set.GetName()).show("machineset/%s boots from secret/%s", set.GetName(), data.name)
		}
		if data.pointer != nil && e.Pool(data.pointer.Pool()) != nil {
			f.about("pool", data.pointer.Pool())
		}
	}
	return f
}

func findUnservedPool(e *exam, all []userData, data userData) {
	name := data.pointer.Pool()
	if pool := e.Pool(name); pool != nil && mco.ServedConfig(pool) == "" && len(data.sets) > 0 && e.reported("pool", name) {
		f := reportUserData(e, "secret/"+data.name+" asks for pool/"+name+", which has no config to serve", data)
		f.advise("Repair the pool first, and machines that are waiting then join.")
		f.run(e.Advice.MCO("doctor pool/{name}", name))
	}
	if e.Pool(name) != nil || e.Pool(mco.WorkerPool) == nil {
		return
	}
	f := reportUserData(e, "secret/"+data.name+" asks for pool/"+name+", which does not exist, so a machine would retry forever", data)
	f.show("its URL is %s", data.pointer.URL())
	deletion := e.Advice.Kube("delete secret -n {name} {name}", machineapi.Namespace, data.name)
	switch notes := e.Secrets[data.name].Annotations; {
	case len(data.sets) > 0:
		f.advise("Create the pool again, if it is still wanted.")
		repoint(e, f, all, data.sets, mco.WorkerPool)
	case e.MachineSets == nil:
		f.advise("Create the pool again, or see whether a MachineSet uses the secret and delete it if none does.")
		f.run(e.Advice.Kube("get machinesets.machine.openshift.io -n {name} -o yaml", machineapi.Namespace))
	case notes[machineapi.SourceKey] != "" && notes[machineapi.IncludedKey] == "":
		// Only a plain copy of ours is deleted, since nothing else can be made again.
		f.advise("No MachineSet uses it. Create the pool again, or delete the secret, which is only a copy of secret/%s.", notes[machineapi.SourceKey])
		f.run(deletion)
	default:
		f.advise("No MachineSet uses it. Create the pool again, or save the secret, which may be the only copy of what it holds, and then run %s.", deletion)
		f.run(e.Advice.Kube("describe secret -n {name} {name}", machineapi.Namespace, data.name))
	}
}

// releaseSource says how the release of a boot image is known.
type releaseSource string

const guessed releaseSource = "the release that was installed"

// bootRelease falls back on a guess, since an upgrade leaves boot images alone on most platforms.
func bootRelease(e *exam, set *unstructured.Unstructured) (string, releaseSource) {
	switch release := machineapi.BootRelease(set); {
	case release != "":
		return release, "its name"
	case e.Version == nil:
	case machineapi.BootsPresentRelease(set):
		return e.clusterRelease(), "the cluster's release"
	case len(e.Version.Status.History) > 0:
		return e.Version.Status.History[len(e.Version.Status.History)-1].Version, guessed
	}
	return "", ""
}

func canRead(e *exam, set *unstructured.Unstructured, pointer *ignition.Pointer) bool {
	release, _ := bootRelease(e, set)
	reads, _ := machineapi.Reads(release, pointer.Version())
	return reads
}

func findUnreadableSpec(e *exam, all []userData, data userData) {
	data.sets = mco.Filter(data.sets, func(set *unstructured.Unstructured) bool { return !canRead(e, set, data.pointer) })
	// The operator converts a secret only when it has updated the boot image too.
	if len(data.sets) == 0 || e.Secrets[data.name].Annotations[machineapi.StubUpgradedKey] != "" {
		return
	}
	summary := "secret/" + data.name + " is in Ignition spec " + data.pointer.Version() + ", which the boot image "
	f := reportUserData(e, summary+"cannot read", data)
	if _, source := bootRelease(e, data.sets[0]); source == guessed {
		f.Summary = summary + "probably cannot read"
		f.advise("If the boot image has been updated since the install, nothing is wrong.")
	}
	for _, set := range data.sets {
		release, source := bootRelease(e, set)
		_, newest := machineapi.Reads(release, data.pointer.Version())
		f.show("the boot image of machineset/%s is of %s, going by %s, and reads spec %s.0 to %s", set.GetName(), release, source, newest[:1], newest)
	}
	repoint(e, f, all, data.sets, data.pointer.Pool())
}

// findOversize finds user-data that has outgrown its platform, as when CA rotation has put a bundle in it.
func findOversize(e *exam, data userData) {
	contents := data.pointer.Bytes()
	data.sets = mco.Filter(data.sets, func(set *unstructured.Unstructured) bool {
		return machineapi.PlatformOf(set).CheckUserData(contents) != nil
	})
	if len(data.sets) == 0 {
		return
	}
	platform := machineapi.PlatformOf(data.sets[0])
	f := reportUserData(e, "secret/"+data.name+" is too large for "+platform.Name+", so no machine can be created from it", data)
	f.show("it is %d bytes, and %s takes %d", len(contents), platform.Name, platform.UserDataLimit)
	f.advise("CA rotation makes user-data grow. Make the secret again with less included, and put large files in a pool of their own.")
	f.run(e.Advice.Kube("describe secret -n {name} {name}", machineapi.Namespace, data.name))
}

// authorityProblem is "" if a machine would trust the config server, or that is not known.
func authorityProblem(e *exam, pointer *ignition.Pointer) string {
	trusted := slices.Concat(pointer.Authorities()...)
	if len(trusted) == 0 || !strings.HasPrefix(pointer.URL(), "https:") {
		return ""
	} else if expired := machineapi.ExpiredAuthority(trusted, e.Now); expired != nil {
		return "its CA expired on " + expired.NotAfter.UTC().Format(time.DateOnly)
	}
	present := newest(e.ServerCA)
	// Before the ConfigMap came with 4.19, a rotation by hand left the ControllerConfig behind.
	if root := newest(e.RootCA); present == nil && root != nil && root.NotBefore.After(newest(trusted).NotBefore) {
		present = root
	}
	if present != nil && !slices.ContainsFunc(trusted, present.Equal) {
		return "its CA is stale: it lacks the config server's present one, from " + present.NotBefore.UTC().Format(time.DateOnly)
	}
	return ""
}

func newest(bundle []*x509.Certificate) *x509.Certificate {
	if len(bundle) == 0 {
		return nil
	}
	return slices.MaxFunc(bundle, func(a, b *x509.Certificate) int { return a.NotBefore.Compare(b.NotBefore) })
}

func reportBadAuthority(e *exam, secrets []userData) {
	f := reportUserData(e, "New machines would not trust the config server, as their user-data has an expired or stale CA", secrets...)
	for _, data := range secrets {
		f.show("secret/%s: %s", data.name, authorityProblem(e, data.pointer))
	}
	if len(e.ServerCA) > 0 && machineapi.ExpiredAuthority(e.ServerCA, e.Now) == nil {
		f.advise("Put the present CA into every user-data secret. Then delete any Machine that failed to join.")
		f.run(e.Advice.OC("adm ocp-certificates update-ignition-ca-bundle-for-machine-config-server"))
	} else {
		f.advise("Give the config server a new CA, which also goes into every user-data secret. Ignition files kept outside the cluster need it too.")
		f.run(e.Advice.OC("adm ocp-certificates regenerate-machine-config-server-serving-cert"))
	}
}

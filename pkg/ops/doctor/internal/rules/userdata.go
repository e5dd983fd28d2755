package rules

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// userData is a secret that machines may boot from.
type userData struct {
	name string
	// pointer is nil if the secret is missing, censored or not for the config server.
	pointer *ignition.Pointer
	sets    []*unstructured.Unstructured
}

func (d *doctor) userData() (all []userData) {
	users := map[string][]*unstructured.Unstructured{}
	for name := range d.Secrets {
		users[name] = nil
	}
	for _, set := range d.MachineSets {
		if secret, found := machineapi.SecretOf(set); found && secret.Namespace == machineapi.Namespace && !machineapi.Windows(set) {
			users[secret.Name] = append(users[secret.Name], set)
		}
	}
	for _, name := range keysOf(users) {
		data := userData{name: name, sets: users[name]}
		if secret := d.Secrets[name]; secret != nil {
			data.pointer, _ = ignition.ParsePointer(machineapi.SecretData(secret)[machineapi.UserDataKey])
		}
		all = append(all, data)
	}
	return all
}

// inPlay is false of the operator's own secrets while nothing boots from them.
func (u userData) inPlay() bool {
	return len(u.sets) > 0 || (u.pointer != nil && !strings.HasSuffix(u.name, "-managed"))
}

func (d *doctor) checkUserData() {
	all := d.userData()
	var distrusting []userData
	for _, data := range all {
		switch {
		case !data.inPlay():
		case d.Secrets[data.name] == nil && d.Secrets != nil && !d.Partial:
			f := d.cannotJoin("secret/"+data.name+" does not exist, so no machine can be created from it", data)
			d.repoint(f, all, data.sets, strings.TrimSuffix(strings.TrimSuffix(data.name, "-managed"), "-user-data"))
		case data.pointer != nil:
			d.checkServed(all, data)
			d.checkSpec(all, data)
			d.checkSize(data)
			if d.authorityProblem(data.pointer) != "" {
				distrusting = append(distrusting, data)
			}
		}
	}
	d.badAuthority(distrusting)
	d.checkLostSecrets(all)
	d.checkMachines()
	d.checkOldConfigs(all)
}

func (d *doctor) cannotJoin(summary string, secrets ...userData) *Finding {
	f := d.report(CannotJoin, Warning, "%s", summary)
	for _, data := range secrets {
		f.about("secret", data.name)
		for _, set := range data.sets {
			f.about("machineset", set.GetName())
			f.show("machineset/%s boots from secret/%s", set.GetName(), data.name)
		}
		if data.pointer != nil && d.Pool(data.pointer.Pool()) != nil {
			f.about("pool", data.pointer.Pool())
		}
	}
	return f
}

func (d *doctor) checkServed(all []userData, data userData) {
	name := data.pointer.Pool()
	switch pool := d.Pool(name); {
	case pool == nil && d.Pool(mco.WorkerPool) != nil:
		f := d.cannotJoin("secret/"+data.name+" asks for pool/"+name+", which does not exist, so a machine would retry forever", data)
		f.show("its URL is %s", data.pointer.URL())
		if len(data.sets) > 0 {
			f.advise("Create the pool again, if it is still wanted.")
			d.repoint(f, all, data.sets, mco.WorkerPool)
			return
		}
		if d.MachineSets == nil {
			f.advise("Create the pool again, or see whether a MachineSet uses the secret and delete it if none does.")
			f.run(d.Advice.Kube("get machinesets.machine.openshift.io -n {name} -o yaml", machineapi.Namespace))
			return
		}
		d.unusedSecret(f, data.name)
	case pool != nil && mco.ServedConfig(pool) == "" && len(data.sets) > 0 && d.reported("pool", name):
		f := d.cannotJoin("secret/"+data.name+" asks for pool/"+name+", which has no config to serve", data)
		f.advise("Mend the pool first, and machines that are waiting then join.")
		f.run(d.Advice.MCO("doctor pool/{name}", name))
	}
}

// unusedSecret deletes only a plain copy of ours, since nothing else can be made anew.
func (d *doctor) unusedSecret(f *Finding, name string) {
	deletion := d.Advice.Kube("delete secret -n {name} {name}", machineapi.Namespace, name)
	if notes := d.Secrets[name].Annotations; notes[machineapi.SourceKey] != "" && notes[machineapi.IncludedKey] == "" {
		f.advise("No MachineSet uses it. Create the pool again, or delete the secret, which is only a copy of secret/%s.", notes[machineapi.SourceKey])
		f.run(deletion)
		return
	}
	f.advise("No MachineSet uses it. Create the pool again, or save the secret, which may be the only copy of what it holds, and then run %s.", deletion)
	f.run(d.Advice.Kube("describe secret -n {name} {name}", machineapi.Namespace, name))
}

const guessed = "the release that was installed"

// bootRelease falls back on a guess, since an upgrade leaves boot images alone on most platforms.
func (d *doctor) bootRelease(set *unstructured.Unstructured) (release, source string) {
	switch release = machineapi.BootRelease(set); {
	case release != "":
		return release, "its name"
	case d.Version == nil:
	case machineapi.BootsPresentRelease(set):
		return d.Version.Status.Desired.Version, "the cluster's release"
	case len(d.Version.Status.History) > 0:
		return d.Version.Status.History[len(d.Version.Status.History)-1].Version, guessed
	}
	return "", ""
}

func (d *doctor) canRead(set *unstructured.Unstructured, pointer *ignition.Pointer) bool {
	release, _ := d.bootRelease(set)
	reads, _ := machineapi.Reads(release, pointer.Version())
	return reads
}

func (d *doctor) checkSpec(all []userData, data userData) {
	// The operator converts a secret only when it has updated the boot image too.
	if d.Secrets[data.name].Annotations[machineapi.StubUpgradedKey] != "" {
		return
	}
	data.sets = slices.DeleteFunc(slices.Clone(data.sets), func(set *unstructured.Unstructured) bool { return d.canRead(set, data.pointer) })
	if len(data.sets) == 0 {
		return
	}
	doubt := ""
	if _, source := d.bootRelease(data.sets[0]); source == guessed {
		doubt = "probably "
	}
	f := d.cannotJoin("secret/"+data.name+" is in Ignition spec "+data.pointer.Version()+", which the boot image "+doubt+"cannot read", data)
	if doubt != "" {
		f.advise("If the boot image has been updated since the install, nothing is wrong.")
	}
	for _, set := range data.sets {
		release, source := d.bootRelease(set)
		_, newest := machineapi.Reads(release, data.pointer.Version())
		f.show("the boot image of machineset/%s is of %s, going by %s, and reads spec %s.0 to %s", set.GetName(), release, source, newest[:1], newest)
	}
	d.repoint(f, all, data.sets, data.pointer.Pool())
}

// checkSize finds user-data that has outgrown its platform, as when CA rotation has put a bundle in it.
func (d *doctor) checkSize(data userData) {
	size := len(data.pointer.Bytes())
	data.sets = slices.DeleteFunc(slices.Clone(data.sets), func(set *unstructured.Unstructured) bool {
		return machineapi.PlatformOf(set).CheckUserData(data.pointer.Bytes()) == nil
	})
	if len(data.sets) == 0 {
		return
	}
	platform := machineapi.PlatformOf(data.sets[0])
	f := d.cannotJoin("secret/"+data.name+" is too large for "+platform.Name+", so no machine can be created from it", data)
	f.show("it is %d bytes, and %s takes %d", size, platform.Name, platform.UserDataLimit)
	f.advise("CA rotation makes user-data grow. Make the secret again with less included, and put large files in a pool of their own.")
	f.run(d.Advice.Kube("describe secret -n {name} {name}", machineapi.Namespace, data.name))
}

// repoint has MachineSets boot into a pool, from a secret that suits their boot image.
func (d *doctor) repoint(f *Finding, all []userData, sets []*unstructured.Unstructured, pool string) {
	if d.Pool(pool) == nil {
		pool = mco.WorkerPool
	}
	for _, set := range sets {
		fit := slices.DeleteFunc(slices.Clone(all), func(u userData) bool {
			return u.pointer == nil || !d.canRead(set, u.pointer) || d.authorityProblem(u.pointer) != "" || !slices.Contains([]string{pool, mco.WorkerPool}, u.pointer.Pool())
		})
		i := slices.IndexFunc(fit, func(u userData) bool { return u.pointer.Pool() == pool })
		switch reference, _ := machineapi.SecretOf(set); {
		case machineapi.SetAuthority(set) != nil:
			f.advise("No command changes the MachineSet, because %v.", machineapi.SetAuthority(set))
			f.run(d.Advice.Kube("describe machinesets.machine.openshift.io {name} -n {name}", set.GetName(), machineapi.Namespace))
		case mco.GitOpsOwner(set) != "":
			f.advise("Change machineset/%s where %s takes it from, since a change here would be undone.", set.GetName(), mco.GitOpsOwner(set))
			f.run(d.Advice.Kube("get secrets -n {name}", machineapi.Namespace))
		case i >= 0:
			f.run(d.Advice.Kube("patch machinesets.machine.openshift.io {name} -n {name} --type=merge -p {text}", set.GetName(), machineapi.Namespace, mergePatch(reference.NamePath, fit[i].name)))
		case len(fit) > 0:
			f.run(d.Advice.MCO("pool user-data {name} --machineset {name} --from-secret {name} --overwrite", pool, set.GetName(), fit[0].name))
		default:
			f.run(d.Advice.Kube("get secrets -n {name}", machineapi.Namespace))
		}
	}
	f.advise("Have the MachineSet boot into pool/%s from a secret that suits its boot image, or update the image. Then delete any Machine that failed to join, so that it is replaced.", pool)
}

func mergePatch(path []string, value string) string {
	patch, _ := json.Marshal(value)
	for _, field := range slices.Backward(path) {
		patch = []byte(`{"` + field + `":` + string(patch) + `}`)
	}
	return string(patch)
}

// checkOldConfigs is silent in a normal update, where the first node to finish ends the wait.
func (d *doctor) checkOldConfigs(all []userData) {
	for _, pool := range d.Pools {
		served, target := mco.ServedConfig(pool), pool.Spec.Configuration.Name
		users := slices.DeleteFunc(slices.Clone(all), func(u userData) bool {
			return (u.pointer == nil && !strings.HasPrefix(u.name, pool.Name+"-user-data")) || (u.pointer != nil && u.pointer.Pool() != pool.Name) || !u.inPlay()
		})
		// A blocked drain or a cordon is usually over before a machine is added.
		stuck := (pool.Spec.Paused && !d.Driven[pool.Name]) || slices.ContainsFunc(d.findings, func(f *Finding) bool {
			brief := (f.ID == DrainBlocked || f.ID == BudgetExhausted) && !d.lasted(mco.BehindSince(pool), d.StuckAfter)
			return f.Severity == Error && slices.Contains(f.Subjects, "pool/"+pool.Name) && !brief
		})
		if served == target || served == "" || !stuck || len(users) == 0 || pool.Name == mco.MasterPool || (d.Captured.Configs && !d.HasConfig(served)) {
			continue
		}
		f := d.report(OldConfigServed, Warning, "New machines of pool/%s get the old %s", pool.Name, served)
		f.about("pool", pool.Name)
		f.show("the config server hands out %s only once a node has updated to it, and none has", target)
		for _, data := range users {
			f.show("secret/%s asks for this pool", data.name)
		}
		f.advise("This ends once one node has updated, so mend the findings above. Until then, new machines lack these changes.")
		f.run(d.Advice.MCO("diff pool/{name} --stat", pool.Name))
	}
}

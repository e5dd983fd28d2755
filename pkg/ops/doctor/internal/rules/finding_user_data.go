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

var _ = register(rule{
	ID: "user-data-replaced", Order: 250, Stage: newMachines, Find: findReplacedUserData,
	Meaning: "A MachineSet boots from the operator's worker secret in place of the user-data that was made for it or its pool. " +
		"Boot image management causes this.",
	Remedy: "Take the MachineSet out of boot image management, then point it at its own user-data.",
}, rule{
	ID: "old-config-served", Order: 260, Stage: newMachines, Find: findOldConfigsServed,
	Meaning: "New machines of a paused or stuck pool would get its old config.",
	Remedy:  "Repair the pool.",
})

// userData is a secret that machines may boot from.
type userData struct {
	name string
	// pointer is nil if the secret is missing, censored or not for the config server.
	pointer *ignition.Pointer
	sets    []*unstructured.Unstructured
}

// inUse is false of the operator's own secrets while nothing boots from them.
func (u userData) inUse() bool {
	return len(u.sets) > 0 || (u.pointer != nil && !strings.HasSuffix(u.name, "-managed"))
}

func allUserData(e *exam) (all []userData) {
	users := map[string][]*unstructured.Unstructured{}
	for name := range e.Secrets {
		users[name] = nil
	}
	for _, set := range e.MachineSets {
		if secret, found := machineapi.SecretOf(set); found && secret.Namespace == machineapi.Namespace && !machineapi.Windows(set) {
			users[secret.Name] = append(users[secret.Name], set)
		}
	}
	for name, sets := range sorted(users) {
		data := userData{name: name, sets: sets}
		if secret := e.Secrets[name]; secret != nil {
			data.pointer, _ = ignition.ParsePointer(machineapi.SecretData(secret)[machineapi.UserDataKey])
		}
		all = append(all, data)
	}
	return all
}

// repoint has MachineSets boot into a pool, from a secret that suits their boot image.
func repoint(e *exam, f *Finding, all []userData, sets []*unstructured.Unstructured, pool string) {
	if e.Pool(pool) == nil {
		pool = mco.WorkerPool
	}
	for _, set := range sets {
		name := set.GetName()
		fit := mco.Filter(all, func(u userData) bool {
			return u.pointer != nil && (u.pointer.Pool() == pool || u.pointer.Pool() == mco.WorkerPool) &&
				canRead(e, set, u.pointer) && authorityProblem(e, u.pointer) == ""
		})
		command := e.Advice.Kube("get secrets -n {name}", machineapi.Namespace)
		switch i := slices.IndexFunc(fit, func(u userData) bool { return u.pointer.Pool() == pool }); {
		case machineapi.SetAuthority(set) != nil:
			f.advise("No command changes the MachineSet, because %v.", machineapi.SetAuthority(set))
			command = e.Advice.Kube("describe machinesets.machine.openshift.io {name} -n {name}", name, machineapi.Namespace)
		case mco.GitOpsOwner(set) != "":
			f.advise("Change machineset/%s where %s takes it from, since a change here would be undone.", name, mco.GitOpsOwner(set))
		case i >= 0:
			reference, _ := machineapi.SecretOf(set)
			patch := map[string]any{}
			// An empty map takes any path, and strings encode.
			_ = unstructured.SetNestedField(patch, fit[i].name, reference.NamePath...)
			text, _ := json.Marshal(patch)
			command = e.Advice.Kube("patch machinesets.machine.openshift.io {name} -n {name} --type=merge -p {text}", name, machineapi.Namespace, string(text))
		case len(fit) > 0:
			command = e.Advice.MCO("pool user-data {name} --machineset {name} --from-secret {name} --overwrite", pool, name, fit[0].name)
		}
		f.run(command)
	}
	f.advise("Have the MachineSet boot into pool/%s from a secret that suits its boot image, or update the image.", pool)
	f.advise("Then delete any Machine that failed to join, so that it is replaced.")
}

// LostSecret names the user-data that a MachineSet should boot from in place of the operator's, and its pool, or is "".
func (f Facts) LostSecret(set *unstructured.Unstructured) (secret, pool string) {
	joined, err := mco.PoolFor(machineapi.NodeLabels(set), f.Pools)
	if err != nil {
		return "", ""
	}
	return machineapi.LostSecret(set, joined.Name, f.Secrets), joined.Name
}

func findReplacedUserData(e *exam) {
	for _, set := range e.MachineSets {
		secret, pool := e.LostSecret(set)
		if secret == "" {
			continue
		}
		f := e.report(Warning, "machineset/%s does not boot from secret/%s, so its new machines start as plain workers", set.GetName(), secret)
		f.about("machineset", set.GetName()).about("secret", secret).about("pool", pool)
		f.show("%s", machineapi.LossEvidence(set, secret))
		f.show("its nodes join pool/%s", pool)
		keep := machineapi.KeepManagedSecret(e.Advice, set)
		f.advise("Machines that booted that way lack whatever only a first boot applies. If you want that, run %s.", keep)
		switch enrolment, known := e.Enrolments[set.GetName()]; {
		case !known:
			f.advise("See whether spec.managedBootImages still selects the MachineSet, since a repair would then be undone.")
		case enrolment.Selects(set):
			f.advise("It is still enrolled, so a repair would be undone. First %s. Then run doctor again.", enrolment.WayOut(e.Advice, set))
		default:
			repoint(e, f, mco.Filter(allUserData(e), func(data userData) bool { return data.name == secret }), []*unstructured.Unstructured{set}, pool)
			continue
		}
		f.run(e.Advice.Kube("get machineconfiguration cluster -o yaml"))
	}
}

// findOldConfigsServed is silent in a normal update, where the first node to finish ends the wait.
func findOldConfigsServed(e *exam) {
	for _, pool := range e.Pools {
		served, target := mco.ServedConfig(pool), pool.Spec.Configuration.Name
		// A blocked drain or a cordon is usually over before a machine is added.
		stuck := (pool.Spec.Paused && !pausedByRunningJob(e, pool)) || slices.ContainsFunc(e.findings, func(f *Finding) bool {
			brief := (f.ID == drainBlocked || f.ID == atMaxUnavailable) && !e.lasted(mco.BehindSince(pool), e.StuckAfter)
			return f.Severity == Error && f.names("pool", pool.Name) && !brief
		})
		if served == target || served == "" || !stuck || pool.Name == mco.MasterPool || (e.Captured.Configs && !e.HasConfig(served)) {
			continue
		}
		users := mco.Filter(allUserData(e), func(u userData) bool {
			if u.pointer == nil {
				return u.inUse() && strings.HasPrefix(u.name, pool.Name+"-user-data")
			}
			return u.inUse() && u.pointer.Pool() == pool.Name
		})
		if len(users) == 0 {
			continue
		}
		f := e.report(Warning, "New machines of pool/%s get the old %s", pool.Name, served).about("pool", pool.Name)
		f.show("the config server hands out %s only once a node has updated to it, and none has", target)
		for _, data := range users {
			f.show("secret/%s asks for this pool", data.name)
		}
		f.advise("This ends once one node has updated, so repair the findings above. Until then, new machines lack these changes.")
		f.run(e.Advice.MCO("diff pool/{name} --stat", pool.Name))
	}
}

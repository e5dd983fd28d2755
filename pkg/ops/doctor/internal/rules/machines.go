package rules

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// phaseOf counts a Machine that its controller has not got to as Provisioning.
func phaseOf(machine *machinev1.Machine) string {
	return ptr.Deref(machine.Status.Phase, machinev1.PhaseProvisioning)
}

// neverJoined allows for a first boot, which is two boots and an OS update, and on bare metal for the writing of the disk before that.
func neverJoined(e *exam, machine *machinev1.Machine) bool {
	since, allowed := cmp.Or(machine.CreationTimestamp, ptr.Deref(machine.Status.LastUpdated, metav1.Time{})), 2*e.StuckAfter
	if spec := machine.Spec.ProviderSpec.Value; spec != nil && bytes.Contains(spec.Raw, []byte("BareMetal")) && phaseOf(machine) != machinev1.PhaseFailed {
		allowed *= 3
	}
	_, hasNode := e.Node(machine.Name)
	// A file that was trimmed by hand may have the phase and no time.
	overdue := e.lasted(since.Time, allowed) || (since.IsZero() && machine.Status.Phase != nil)
	return slices.Contains([]string{machinev1.PhaseProvisioning, machinev1.PhaseProvisioned, machinev1.PhaseFailed}, phaseOf(machine)) && !hasNode &&
		machine.Status.NodeRef == nil && machine.DeletionTimestamp == nil && !mco.WindowsLabels(machine.Labels) && overdue
}

func hasUnmadeMachine(e *exam, data userData) bool {
	return slices.ContainsFunc(e.Machines, func(machine *machinev1.Machine) bool {
		ofSet := func(set *unstructured.Unstructured) bool {
			return set.GetName() == machine.Labels[machineapi.MachineSetKey]
		}
		return neverJoined(e, machine) && phaseOf(machine) != machinev1.PhaseProvisioned && slices.ContainsFunc(data.sets, ofSet)
	})
}

// findMachinesWithoutNode adds each to the finding that explains it, if there is one.
func findMachinesWithoutNode(e *exam) {
	show := func(f *Finding, machine *machinev1.Machine) {
		if machine.CreationTimestamp.IsZero() && machine.Status.LastUpdated == nil && phaseOf(machine) != machinev1.PhaseFailed {
			f.show("the files do not say how old machine/%s is, so it may only be starting", machine.Name)
		} else {
			f.Severity = Error
		}
		f.about("machine", machine.Name).show("machine/%s is %s, and has had no node%s", machine.Name, phaseOf(machine),
			e.forHowLong(machine.CreationTimestamp.Time))
		if message := ptr.Deref(machine.Status.ErrorMessage, ""); message != "" {
			f.show("machine/%s says: %s", machine.Name, mco.PlainReason(message))
		}
	}
	var rest []*machinev1.Machine
	for _, machine := range mco.Filter(e.Machines, func(m *machinev1.Machine) bool { return neverJoined(e, m) }) {
		explaining := mco.Filter(e.findingsOf(e.id), func(f *Finding) bool { return f.names("machineset", machine.Labels[machineapi.MachineSetKey]) })
		if len(explaining) > 0 {
			show(explaining[0], machine)
		} else {
			rest = append(rest, machine)
		}
	}
	rest, unmade := split(rest, func(m *machinev1.Machine) bool { return phaseOf(m) == machinev1.PhaseProvisioned })
	if len(unmade) > 0 {
		f := e.report(Warning, "%s never started", mco.Count(len(unmade), "machine"))
		for _, machine := range unmade {
			show(f, machine)
		}
		f.advise("The Machine's events say why, such as a quota, an image, or a user-data secret that does not exist. No pool or node needs a repair.")
		f.run(e.Advice.Kube("describe machines.machine.openshift.io -n {name} {name}", machineapi.Namespace, unmade[0].Name))
	}
	if len(rest) == 0 {
		return
	}
	f := e.report(Warning, "%s started and never joined the cluster", mco.Count(len(rest), "machine"))
	for _, machine := range rest {
		show(f, machine)
	}
	if last := lastKnown(inTheServer, logOf(e, serverName), ""); last != "" {
		f.show("the config server's log says: %s", last)
		lookUp(inTheServer, last).suggest(f, "the config server's")
		if secret, found := machineapi.SecretOf(asSet(rest[0])); found && strings.Contains(last, "tls: ") {
			f.about("secret", secret.Name).advise("The CA that %s trusts is in secret %s/%s.", rest[0].Name, secret.Namespace, secret.Name)
		}
	}
	showOldBootImage(e, f, rest[0])
	showBadHostName(f, rest[0])
	f.advise("Look for a pending certificate request, and at the machine's console. HTTP 500 from port 22623 means that its pool cannot be served.")
	f.advise("`unsupported config version` means that the user-data does not suit the boot image.")
	f.advise("If it has booted, its first OS update may have failed, and the kubelet waits for that; %s on it says so.",
		advice.Local("journalctl -u machine-config-daemon-pull -u machine-config-daemon-firstboot"))
	f.advise("Fix the cause, and then delete the Machine.")
	f.run(e.Advice.Kube("get csr"))
	f.run(e.Advice.Kube("describe machines.machine.openshift.io -n {name} {name}", machineapi.Namespace, rest[0].Name))
}

// showBadHostName is for a name that the kubelet would ask for in vain, as one with the final dot of a DHCP domain.
func showBadHostName(f *Finding, machine *machinev1.Machine) {
	for _, address := range machine.Status.Addresses {
		if address.Type == corev1.NodeHostName && address.Address != "" && !advice.IsName(strings.ToLower(address.Address)) {
			f.Summary += "; its host name cannot be the name of a Node"
			f.show("machine/%s has the host name %q", machine.Name, address.Address)
			f.advise("Correct where that name comes from, such as the domain that DHCP gives out, or each new machine fails alike.")
			return
		}
	}
}

// asSet makes a Machine the template of a MachineSet, for what reads those.
func asSet(machine *machinev1.Machine) *unstructured.Unstructured {
	set, _ := mco.As[map[string]any](map[string]any{"spec": map[string]any{"template": machine}})
	return &unstructured.Unstructured{Object: *set}
}

// showOldBootImage is for an image whose tools may be too old for the first boot of the present release.
func showOldBootImage(e *exam, f *Finding, machine *machinev1.Machine) {
	const mostBehind = 4
	minor := func(release string) (n int) {
		_, _ = fmt.Sscanf(release, "4.%d", &n)
		return n
	}
	release, source := bootRelease(e, asSet(machine))
	if minor(release) == 0 || minor(e.clusterRelease())-minor(release) <= mostBehind {
		return
	}
	f.Summary += "; its boot image may be as old as " + release
	f.show("the boot image of machine/%s is of %s, going by %s, and the cluster is on %s", machine.Name, release, source, e.clusterRelease())
	f.advise("So old an image may fail at its first boot, and so would each new machine. Unless it was updated since, give the MachineSet a newer one.")
}

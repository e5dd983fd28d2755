package diagnosis

import (
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// Shell spells command lines. It quotes every word, since some come from a node's own text.
type Shell struct {
	// Kubectl picks kubectl over oc, wherever it can do the job.
	Kubectl bool
	// Flags say which cluster is meant.
	Flags []string
}

func (s Shell) client(words ...string) string {
	if !s.Kubectl {
		return s.oc(words...)
	}
	if words[0] == "adm" {
		words = words[1:]
	}
	return s.spell("kubectl", words)
}

func (s Shell) oc(words ...string) string { return s.spell("oc", words) }

func (s Shell) spell(program string, words []string) string {
	end := slices.Index(words, "--")
	if end < 0 {
		end = len(words)
	}
	return shellescape.QuoteCommand(slices.Concat([]string{program}, words[:end], s.Flags, words[end:]))
}

// onNode runs a command in the host's root, through the daemon's pod if that runs, since it needs no pull.
func (d *doctor) onNode(node mco.Node, command ...string) string {
	if pod := d.Daemons[node.Name]; pod != nil && daemonProblem(pod) == "" {
		return d.client(append([]string{"exec", "-n", mco.Namespace, pod.Name, "-c", mco.DaemonName, "--", "chroot", "/rootfs"}, command...)...)
	}
	return d.oc(append([]string{"debug", "node/" + node.Name, "--", "chroot", "/host"}, command...)...)
}

// daemonLog looks the pod up if it is not known.
func (d *doctor) daemonLog(node mco.Node) string {
	logs := d.client("logs", "-n", mco.Namespace, "-c", mco.DaemonName, "--tail=100")
	if pod := d.Daemons[node.Name]; pod != nil {
		return logs + " " + shellescape.Quote(pod.Name)
	}
	return logs + ` "$(` + d.client("get", "pods", "-n", mco.Namespace, "-o", "name", "-l", "k8s-app="+mco.DaemonName, "--field-selector", "spec.nodeName="+node.Name) + `)"`
}

func (d *doctor) controllerLog() string {
	return d.client("logs", "-n", mco.Namespace, "deployment/machine-config-controller", "-c", "machine-config-controller", "--tail=100")
}

func (d *doctor) reset(node mco.Node, flags ...string) string {
	return d.client(append([]string{"mco", "reset", "node/" + node.Name}, flags...)...)
}

func (d *doctor) resets(nodes []mco.Node) (commands []string) {
	for _, node := range nodes {
		commands = append(commands, d.reset(node))
	}
	return commands
}

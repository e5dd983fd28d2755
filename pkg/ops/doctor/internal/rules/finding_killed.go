package rules

import (
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

const commandKilled = "command-killed"

var _ = register(rule{
	ID: commandKilled, Order: 184, MatchOrder: 15, Match: matchKilled, Explain: explainKilled,
	Meaning: "A command of the daemon was ended by a signal or a shutdown, so its error says nothing of the config.",
	Remedy:  "Shows the node's boots, and its kernel log.",
})

// matchKilled goes before the rules that would blame what the command was working on.
func matchKilled(_ *exam, _ mco.Node, reason string) (cause string, ok bool) {
	// A root cause is of the boot before, and the node is left with what that did not finish.
	if !containsAny(reason, "signal: ", "exit status 1", "is destructive") || strings.Contains(reason, "possible root cause") {
		return "", false
	}
	known := nodeError(reason)
	return known.cause, known.finding == commandKilled
}

func explainKilled(e *exam, cause string, nodes []mco.Node) {
	f := e.reportDegraded(nodes, "The daemon on %s was cut short: %s", who(nodes), cause)
	f.advise("That is no sign of a fault in a MachineConfig.")
	nodeError(wholeReason(e, nodes[0])).advise(f)
	f.run(onNode(e, nodes[0], advice.Local("journalctl --no-pager --list-boots")))
	f.run(onNode(e, nodes[0], advice.Local("journalctl --no-pager --dmesg --lines=50")))
	f.run(daemonLog(e, nodes[0]))
}

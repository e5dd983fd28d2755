package mco

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var missingConfigReason = regexp.MustCompile(
	`machineconfig\.machineconfiguration\.openshift\.io \\*"([^"\\]+)\\*" not found|(?:missing MachineConfig|bootstrap generated MC) ([a-z0-9.-]+)`)

// ConfigMissingIn returns the config that a daemon's reason says it cannot find, or "".
func ConfigMissingIn(reason string) string {
	match := missingConfigReason.FindStringSubmatch(reason)
	if match == nil {
		return ""
	}
	return match[1] + match[2]
}

var (
	escapes       = regexp.MustCompile(`\\+(["nt]|u00(?:3c|3e|26))`)
	unescaped     = map[string]string{`"`: `"`, "n": " ", "t": " ", "u003c": "<", "u003e": ">", "u0026": "&"}
	failurePrefix = regexp.MustCompile(`^Node \S+ upgrade failure\. `)
	nodeReport    = regexp.MustCompile(`(?:^|, )Node (\S+) is reporting: "`)
)

// PlainReason frees a message of the escapes that each layer of reporting
// added, and puts it on one line.
func PlainReason(reason string) string {
	reason = escapes.ReplaceAllStringFunc(reason, func(escape string) string { return unescaped[strings.TrimLeft(escape, `\`)] })
	return failurePrefix.ReplaceAllString(strings.Join(strings.Fields(reason), " "), "")
}

// ReasonsIn splits a pool's NodeDegraded message into each node's reason. From 4.21 it quotes a node twice:
// first its MachineConfigNode, then its annotation. The annotation counts, unless it only has the mismatch
// that follows a failed write and the other still has that failure.
func ReasonsIn(message string) map[string]string {
	reasons := map[string]string{}
	reports := nodeReport.FindAllStringSubmatchIndex(message, -1)
	for i, report := range reports {
		end := len(message)
		if i+1 < len(reports) {
			end = reports[i+1][0]
		}
		node, reason := message[report[2]:report[3]], PlainReason(unquoted(message[report[1]-1:end]))
		if earlier := reasons[node]; earlier == "" || FailedValidation(earlier) || !FailedValidation(reason) {
			reasons[node] = reason
		}
	}
	return reasons
}

// unquoted reads the Go string that the text starts with, or what there is of one that was cut short.
func unquoted(text string) string {
	if quoted, err := strconv.QuotedPrefix(text); err == nil && !strings.HasSuffix(text[len(quoted):], `"`) {
		if plain, err := strconv.Unquote(quoted); err == nil {
			return plain
		}
	}
	return strings.TrimSuffix(text[1:], `"`)
}

var severalPools = regexp.MustCompile(`belongs to \d+ custom roles`)

// BlamesSeveralPools reports whether a reason says that the node is in more than one custom pool, as from 4.19.
func BlamesSeveralPools(reason string) bool { return severalPools.MatchString(reason) }

var nameLike = regexp.MustCompile(`[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?`)

// Anonymous takes a node's or pool's name out of a message, so that those of several can be compared.
func Anonymous(message, name string) string { return Renamed(message, name, "NAME") }

// Renamed replaces a name wherever it stands whole.
func Renamed(message, name, replacement string) string {
	return nameLike.ReplaceAllStringFunc(message, func(word string) string {
		if word == name {
			return replacement
		}
		return word
	})
}

// WrongOSImage reports whether a reason says that another OS image is booted.
func WrongOSImage(reason string) bool { return strings.Contains(reason, "expected target osImageURL") }

// FailedValidation reports whether a reason comes from checking the disk,
// which the force file skips, as opposed to changing it.
func FailedValidation(reason string) bool {
	return WrongOSImage(reason) || slices.ContainsFunc([]string{
		"unexpected on-disk state", "content mismatch for file", "mode mismatch for file", "could not stat file",
		"state validation:", "expected enabled=", "missing expected kernel arguments",
	}, func(text string) bool { return strings.Contains(reason, text) })
}

package ondisk

import (
	"slices"
	"strings"
)

// KernelArguments splits entries that hold several arguments. Spaces inside
// double quotes do not split.
func KernelArguments(entries ...string) []string {
	var arguments []string
	for _, entry := range entries {
		quoted := false
		arguments = append(arguments, strings.FieldsFunc(entry, func(r rune) bool {
			quoted = quoted != (r == '"')
			return !quoted && (r == ' ' || r == '\t' || r == '\n')
		})...)
	}
	return arguments
}

// MissingKernelArguments lists what a config wants and cmdline lacks. It ignores
// quotes, which a boot loader may move.
func MissingKernelArguments(wanted []string, cmdline string) []string {
	booted := map[string]bool{}
	for _, argument := range KernelArguments(cmdline) {
		booted[strings.ReplaceAll(argument, `"`, "")] = true
	}
	return slices.DeleteFunc(KernelArguments(wanted...), func(argument string) bool { return booted[strings.ReplaceAll(argument, `"`, "")] })
}

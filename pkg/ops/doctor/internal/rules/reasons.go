package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// cause is what a daemon's reason comes down to. Nodes that share one share a finding.
type cause struct {
	id string
	// subject is the config, path, image or text that tells two causes of a kind apart.
	subject string
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return strings.Join(match[1:], "")
	}
	return ""
}

var (
	driftedPath   = regexp.MustCompile(`(?:for file:?|stat file|path:?|unit) "([^"]+)"`)
	unwrittenPath = regexp.MustCompile(`"(/[^"]+)"|(?:open|write|mkdir|rename|stat|symlink) (/[^\s:]+)`)
	missingKargs  = regexp.MustCompile(`missing expected kernel arguments: \[([^\]]*)\]`)
	anyImage      = regexp.MustCompile(`[a-z0-9][a-z0-9.:-]*/[a-z0-9._/-]+@sha256:[0-9a-f]{64}`)
	transportOf   = regexp.MustCompile(`^[a-z-]*registry:`)
	// unitsFailure starts what systemctl printed, and failedUnit finds the unit in that.
	unitsFailure = regexp.MustCompile(`error enabling units: |error disabling unit: |error trying to enable unit, |disabling \S+ failed: `)
	failedUnit   = regexp.MustCompile(`(?:[Uu]nit(?: file)?|disabling) "?(?:/\S*/)?(\w[\w:.@-]*\.(?:service|socket|timer|path|mount|automount|swap|target|slice))\b`)
	// serviceFailure has no name for a daemon-reload.
	serviceFailure = regexp.MustCompile(`could not apply update: (?:restarting|reloading) (?:(\w[\w:.@-]*) (?:service|configuration) failed)?`)
	// jsonError is what Go's decoder says. The daemon passes it on bare, and only for its currentconfig.
	jsonError = regexp.MustCompile(`(?:^|error reading config from disk: |current config on disk during bootstrap: )(?:(?:unexpected )?EOF\b|invalid character '|json: cannot unmarshal |unexpected end of JSON input)`)
	// volatile is what differs between nodes that fail alike: hashes, times, addresses and temporary names.
	volatile = regexp.MustCompile(`[0-9a-f]{32,}|[0-9][0-9.:TZ-]*`)
)

// registryErrors maps what a failed pull says to what is wrong.
var registryErrors = []struct {
	problem string
	signs   []string
}{
	{"the registry refuses its pull secret", []string{"unauthorized", "authentication required", "invalid username/password", "access to the resource is denied"}},
	{"it does not trust the registry's certificate", []string{"x509:", "tls: "}},
	{"DNS does not resolve the registry", []string{"no such host", "server misbehaving", "dial tcp: lookup"}},
	{"the registry does not have the image", []string{"manifest unknown", "name unknown"}},
	{"it cannot reach the registry or proxy", []string{"i/o timeout", "dial tcp", "unexpected HTTP status", "toomanyrequests", "unexpected EOF", "network is unreachable", "no route to host", "TLS handshake timeout", "proxyconnect", "pinging container registry", "pinging docker registry"}},
}

// osErrors maps the tail of a failed rpm-ostree run to what it means.
var osErrors = []struct{ sign, meaning string }{
	{"No enabled repositories", "a layered package has no repository to come from"},
	{"Packages not found", "a layered package or extension is not in the new release"},
	{"nothing provides", "a layered package or extension needs one that the new release lacks"},
	{"conflicts with", "a layered package conflicts with the new release"},
	{"File exists", "a layered package's file clashes with one of the new release"},
	{"Old and new refs are equal", "the new OS is already staged or booted"},
	{"No space left on device", "the disk is full"},
	{"Transaction in progress", "another rpm-ostree transaction is running"},
}

func registryProblem(reason string) string {
	for _, known := range registryErrors {
		if containsAny(reason, known.signs...) {
			return known.problem
		}
	}
	return ""
}

func osProblem(reason string) string {
	for _, known := range osErrors {
		if strings.Contains(reason, known.sign) {
			return known.meaning
		}
	}
	return ""
}

// classify tries the most specific wording first.
func classify(reason string) cause {
	reason = mco.PlainReason(reason)
	updatesOS := containsAny(reason, "failed to update OS", "error running rpm-ostree", "failed to execute rpm-ostree", "failed to run command rpm-ostree", "error running bootc")
	switch {
	case mco.ConfigMissingIn(reason) != "":
		return cause{ConfigMissing, mco.ConfigMissingIn(reason)}
	case strings.Contains(reason, "can't reconcile config"):
		return cause{id: Unreconcilable}
	case mco.BlamesSeveralPools(reason):
		return cause{id: Membership}
	case jsonError.MatchString(reason):
		return cause{id: CurrentConfigDamaged}
	case unitsFailure.MatchString(reason):
		return cause{UnitEnableFailed, unitIn(reason)}
	case serviceFailure.MatchString(reason):
		return cause{ServiceFailed, firstGroup(serviceFailure, reason)}
	case containsAny(reason, "failed to drain node", "failed to uncordon node", "failed to cordon"):
		return cause{id: DrainBlocked}
	case missingKargs.MatchString(reason):
		return cause{OSImageMismatch, firstGroup(missingKargs, reason)}
	case mco.WrongOSImage(reason) || strings.Contains(reason, "missing expected kernel arguments"):
		return cause{id: OSImageMismatch}
	case mco.FailedValidation(reason) && !updatesOS:
		return cause{FileDrift, firstGroup(driftedPath, reason)}
	case containsAny(reason, "error pulling extensions image", "error pulling image", "failed to run command nice", "failed to run command podman", "podman pull"),
		updatesOS && osProblem(reason) == "" && registryProblem(reason) != "":
		return cause{ImagePullFailed, registryProblem(reason)}
	case updatesOS:
		return cause{OSUpdateFailed, osProblem(reason)}
	case containsAny(strings.ToLower(reason), "failed to create directory", "not a directory", "is a directory", "read-only file system", "could not decode file",
		"no space left on device", "daemon could not write systemd unit", "failed to retrieve file ownership", "creating orig file"):
		return cause{FileWriteFailed, temporaryName.ReplaceAllString(firstGroup(unwrittenPath, reason), "/$1")}
	}
	return cause{id: UnknownReason}
}

// unitIn passes over the links that systemctl reports before it fails.
func unitIn(reason string) string {
	if _, failure, found := strings.Cut(reason, "Failed to "); found && failedUnit.MatchString(failure) {
		return firstGroup(failedUnit, failure)
	}
	return firstGroup(failedUnit, reason)
}

// gist is the same for all nodes or pools that fail alike.
func gist(message, name string) string {
	return volatile.ReplaceAllString(mco.Anonymous(mco.PlainReason(message), name), "")
}

// temporaryName is the file that the daemon writes before it renames it.
var temporaryName = regexp.MustCompile(`/\.([^/]*?)(?:\d{6,}|\.tmp)$`)

// imageIn finds the image that a reason names, or is "".
func imageIn(reason string) string {
	return transportOf.ReplaceAllString(anyImage.FindString(reason), "")
}

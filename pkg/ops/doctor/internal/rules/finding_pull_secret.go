package rules

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const pullSecretMalformed = "pull-secret-malformed" //nolint:gosec // The id of a finding.

var _ = register(rule{
	ID: pullSecretMalformed, Order: 8, MatchOrder: 105, Find: findMalformedPullSecret, Explain: explainMalformedAuth,
	Meaning: "The operator cannot read the global pull secret, or a node cannot pull because of an entry in it. No value of it is shown.",
	Remedy:  "Shows the secret's name and size. Once the pool has a mended one, `reset`.",
	Match: func(e *exam, node mco.Node, reason string) (string, bool) {
		registries := malformedAuths(e.Bodies[node.Desired()])
		_, pulls := matchFailedPull(e, node, reason)
		pulls = pulls || containsAny(reason, "os-content", "os-extensions-content", "base64", "image extract") || (hidesCause(reason) && updatesOS(reason))
		return strings.Join(registries, ", "), len(registries) > 0 && pulls
	},
})

// malformedAuths names the registries in a config's pull secret whose auth is not base64 of user:password. A censored secret has none.
func malformedAuths(config *mco.Config) (registries []string) {
	if config == nil {
		return nil
	}
	var secret struct {
		Auths map[string]struct{ Auth string }
	}
	entry, _ := entryAt(config, ondisk.PullSecretPath)
	_ = json.Unmarshal(entry.Contents, &secret)
	for registry, login := range sorted(secret.Auths) {
		if pair, err := base64.StdEncoding.DecodeString(login.Auth); login.Auth != "" && (err != nil || !slices.Contains(pair, ':')) {
			registries = append(registries, registry)
		}
	}
	return registries
}

func setPullSecret(e *exam) advice.Command {
	return e.Advice.OC("set data secret/pull-secret -n openshift-config --from-file=.dockerconfigjson=FILE")
}

func mendPullSecret(e *exam, f *Finding) {
	f.about("secret", "pull-secret")
	f.advise("Mend the global pull secret, openshift-config/pull-secret, with %s. Each auth must be base64 of user:password.", setPullSecret(e))
	f.run(e.Advice.Kube("describe secret -n openshift-config pull-secret"))
}

var unknownField = pattern(`dockerconfigjson bytes: json: unknown field "(\w+)"`)

// adviseOnPullSecret is for an error of the operator or the controller. Setting the data mends only a secret that exists, with the right type.
func adviseOnPullSecret(e *exam, f *Finding, known operatorError) {
	f.about("secret", "pull-secret")
	switch field := captured(unknownField, strings.Join(f.Evidence, " ")); {
	case field != "":
		f.advise("Remove %s from its .dockerconfigjson, and store the result with %s. The logins need no change.", field, setPullSecret(e))
		f.run(e.Advice.Kube("describe secret -n openshift-config pull-secret"))
	case strings.Contains(known.cause, "login file"):
		mendPullSecret(e, f)
	default:
		known.advise(f)
		f.run(e.Advice.Kube("get secrets -n openshift-config"))
	}
}

func findMalformedPullSecret(e *exam) {
	if known := operatorSays(e); known.finding == pullSecretMalformed {
		f := e.report(Error, "The operator has stopped syncing, over the secret openshift-config/pull-secret%s", known.because())
		showOperator(e, f)
		adviseOnPullSecret(e, f, known)
		if !strings.Contains(f.Advice, "by itself") {
			f.advise("The operator then goes on by itself.")
		}
	}
}

func explainMalformedAuth(e *exam, registries string, nodes []mco.Node) {
	f := e.reportDegraded(nodes, "%s cannot pull an image, since the pull secret's entry for %s is malformed", who(nodes), registries)
	f.show("in %s of %s, the auth of %s is not base64 of user:password", ondisk.PullSecretPath, nodes[0].Desired(), registries)
	f.show("one such entry makes a pull from any registry fail, and the node's reason is only an effect of that")
	if pool := e.PoolOf(nodes[0]); pool != nil && e.Bodies[pool.Spec.Configuration.Name] != nil &&
		malformedAuths(e.Bodies[pool.Spec.Configuration.Name]) == nil {
		backOut(e, f, nodes, reset, func(*mco.Config) bool { return false })
		return
	}
	mendPullSecret(e, f)
	f.advise("Once the pool has rendered again, run doctor for the next step.")
}

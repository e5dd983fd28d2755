package plugin

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
)

// explain adds the next step to an error that comes from the connection, whichever command met it.
func (a *app) explain(err error) string {
	var untrusted *tls.CertificateVerificationError
	var request *url.Error
	switch text := err.Error(); {
	case apierrors.IsUnauthorized(err):
		return strings.Replace(text, "Unauthorized", a.server+" refused your credentials; log in again", 1)
	case errors.As(err, &untrusted):
		return text + "\nCheck the server and its certificate authority in your kubeconfig."
	case errors.As(err, &request) && (cluster.Transient(err) || request.Timeout()):
		return "cannot reach " + a.server + ": " + text + "\nCheck your connection, kubeconfig and context. With the API down, " + advice.Client{Kubectl: a.advice().Kubectl}.MCO("reset --host ADDRESS").String() + " rescues a node over SSH."
	case apierrors.IsForbidden(err) && strings.Contains(text, " cannot "):
		return text + "\nAsk a cluster administrator for that right; " + a.advice().MCO("roles").String() + " prints roles that have it."
	default:
		return text
	}
}

// dryRunHint is for "--dry-run server", whose second word is taken as an argument.
func dryRunHint(args []string) string {
	for i := 1; i < len(args); i++ {
		if args[i-1] == "--dry-run" && slices.Contains([]string{"server", "client", "none"}, args[i]) {
			return "\n" + strconv.Quote(args[i]) + " was taken as an argument; as the flag's value, write --dry-run=" + args[i] + "."
		}
	}
	return ""
}

// badFlag blames a mistyped command before its flags, and says what a value should look like.
func badFlag(cmd *cobra.Command, err error) error {
	if words := cmd.Flags().Args(); cmd.HasSubCommands() && len(words) > 0 {
		return unknownCommand(cmd, words[0])
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		forms := map[string]string{"int": "a whole number", "bool": "true or false", "duration": "a time such as 90s, 10m or 48h"}
		if form := forms[invalid.GetFlag().Value.Type()]; form != "" {
			err = fmt.Errorf("--%s is %q; use %s", invalid.GetFlag().Name, invalid.GetValue(), form)
		}
	}
	return misuse(cmd, err)
}

func unknownCommand(group *cobra.Command, name string) error {
	if similar := group.SuggestionsFor(name); len(similar) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", name, similar[0])
	}
	return misuse(group, fmt.Errorf("unknown command %q", name))
}

func misuse(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see %s", err, advice.Local("{text...} --help", strings.Fields(cmd.CommandPath())...))
}

// resumption is the command line again, for a change that was cut off. It leaves out credentials.
func (a *app) resumption(cmd *cobra.Command, args []string) string {
	dryRun := cmd.Flags().Lookup("dry-run")
	if dryRun == nil || dryRun.Value.String() != "none" || !a.planned {
		return ""
	}
	var words []string
	for i, word := range args {
		if flag, _, joined := strings.Cut(word, "="); joined && isCredential(flag) {
			word = flag + "=" + redact.Mask
		} else if i > 0 && isCredential(args[i-1]) {
			word = redact.Mask
		}
		words = append(words, word)
	}
	line, _ := a.advice().Typed(words).Line()
	return "To carry on, run:\n  " + line
}

func isCredential(flag string) bool { return flag == "--token" || flag == "--password" }

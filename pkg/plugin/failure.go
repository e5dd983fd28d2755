package plugin

import (
	"crypto/tls"
	"errors"
	"net/url"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/redact"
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
	case errors.As(err, &request) && cluster.Transient(err):
		return "cannot reach " + a.server + "; check your connection, kubeconfig and context, or use --offline: " + text
	case apierrors.IsForbidden(err) && strings.Contains(text, " cannot "):
		return text + "\nAsk a cluster administrator for that right; `" + a.prefix + " roles` prints roles that have it."
	default:
		return text
	}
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
	return "To carry on, run:\n  " + a.prefix + " " + shellescape.QuoteCommand(words)
}

func isCredential(flag string) bool { return flag == "--token" || flag == "--password" }

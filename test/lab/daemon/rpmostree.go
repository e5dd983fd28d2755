package daemon

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// RPMOSTree stands in for the two commands of rpm-ostree that only read.
func RPMOSTree(args []string, out io.Writer) error {
	booted, bootedErr := ReadJSON[Deployment](BootedDeploymentFile)
	next, nextErr := ReadJSON[Deployment](NextDeploymentFile)
	switch {
	case booted == nil || next == nil:
		return errors.Join(errors.New("no deployment"), bootedErr, nextErr)
	case args[0] == "status" && slices.Contains(args, "--json"):
		fmt.Fprintf(out, `{"deployments":[{"booted":true,"container-image-reference":%q}]}`+"\n", "ostree-unverified-registry:"+booted.Image)
	case slices.Equal(args, []string{"kargs"}):
		fmt.Fprintln(out, strings.Join(next.KernelArguments, " "))
	default:
		return errors.New("the lab's rpm-ostree knows only `status --json` and `kargs`")
	}
	return nil
}

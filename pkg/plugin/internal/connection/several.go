package connection

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// Member is one of several clusters.
type Member struct {
	// Name is that of its context, or of its capture.
	Name string
	*Connection
}

// sharedFlags may go with several clusters. Any other names one of them, or holds credentials that the others must not see.
var sharedFlags = []string{"kubeconfig", "as", "as-group", "as-uid", "request-timeout", "cache-dir", "disable-compression", "v"}

func (c *Connection) refuseFlagsOfOne(with string) (err error) {
	c.Flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Contains(sharedFlags, flag.Name) {
			err = fmt.Errorf("--%s is for one cluster, and does not go with --%s", flag.Name, with)
		}
	})
	return err
}

func (c *Connection) member(name, flag, value string) (Member, error) {
	m := Member{name, New(c.kubectl, nil, func(text string) { c.progress(name + ": " + text) })}
	m.unattended, m.Usual = true, c.Usual
	problems := []error{m.Flags.Set(flag, value)}
	for _, shared := range c.adviceWith(sharedFlags...).Flags {
		flag, value, _ := strings.Cut(strings.TrimPrefix(shared, "--"), "=")
		problems = append(problems, m.Flags.Set(flag, value))
	}
	return m, errors.Join(problems...)
}

// Alone is the one cluster that the flags choose. Its name is "offline" for files.
func (c *Connection) Alone() Member {
	if len(c.Offline) > 0 {
		return Member{"offline", c}
	}
	raw, _ := c.config.ToRawKubeConfigLoader().RawConfig()
	return Member{cmp.Or(*c.config.Context, *c.config.APIServer, raw.CurrentContext), c}
}

// OfContexts takes names, and patterns with * and ?. oc login makes a context for each project, so a pattern gives each cluster and user only once.
func (c *Connection) OfContexts(patterns []string) (members []Member, _ error) {
	raw, err := c.config.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot read the kubeconfig: %w; check --kubeconfig and KUBECONFIG", err)
	} else if err := c.refuseFlagsOfOne("contexts"); err != nil {
		return nil, err
	}
	taken, logins := map[string]bool{}, map[[2]string]bool{}
	for _, pattern := range patterns {
		// Unlike in a path, a * also stands for the slashes in a context's name.
		expression := regexp.MustCompile("^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, ""))) + "$")
		names := slices.DeleteFunc(c.Contexts(), func(name string) bool { return !expression.MatchString(name) })
		if len(names) == 0 {
			return nil, fmt.Errorf("no context matches %q; %s lists them", pattern, c.adviceWith("kubeconfig").Kube("config get-contexts"))
		}
		for _, name := range names {
			login := [2]string{raw.Contexts[name].Cluster, raw.Contexts[name].AuthInfo}
			if taken[name] || (logins[login] && name != pattern) {
				continue
			}
			taken[name], logins[login] = true, true
			m, err := c.member(name, "context", name)
			if err != nil {
				return nil, err
			}
			members = append(members, m)
		}
	}
	return members, nil
}

// OfCaptures takes each file or folder in a folder for a cluster, but for the hidden ones.
func (c *Connection) OfCaptures(folder string) (members []Member, _ error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, fmt.Errorf("--captures needs a folder with one dump or must-gather for each cluster: %w", err)
	} else if err := c.refuseFlagsOfOne("captures"); err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		m, err := c.member(entry.Name(), "offline", filepath.Join(folder, entry.Name()))
		if err != nil {
			return nil, err
		}
		members = append(members, m)
	}
	if len(members) == 0 {
		return nil, fmt.Errorf("%s is empty; put one dump or must-gather for each cluster into it", folder)
	}
	return members, nil
}

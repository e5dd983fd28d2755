// Package create writes the MachineConfigs for common jobs. It reads the cluster, and changes nothing.
package create

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Options has the pools, and exactly one of File, CA, Units, KernelArguments and SSHKeys. A local file may be "-" for Stdin.
type Options struct {
	Pools []string
	// Name takes the place of the usual name. ROLE in it stands for each role.
	Name  string
	Stdin io.Reader

	File File
	// CA is a local file of certificates.
	CA              string
	Units           Units
	KernelArguments []string
	SSHKeys         SSHKeys
}

// Result has a config for each role, or for each source whose SSH keys change.
type Result struct {
	Configs  []Config
	Warnings []string
}

// Config is one MachineConfig, in two forms that render alike. Neither is masked.
type Config struct {
	Name   string
	Object json.RawMessage
	// Butane is "" for a config of the cluster's that holds more than what was edited.
	Butane string
}

// facts is what the cluster has.
type facts struct {
	*mco.Snapshot
	sources []*mco.Config
	// named are the user's pools. roles leaves out those of them that get the configs of another.
	named []*mco.Pool
	roles []string
	name  string

	warnings []string
}

// Run fails where a config would have no effect, or would take the place of one that sets something else.
func Run(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	f, err := readFacts(ctx, cluster.Of(target), options)
	if err != nil {
		return nil, err
	}
	var configs []Config
	if len(options.SSHKeys.Add)+len(options.SSHKeys.Remove) > 0 {
		configs, err = f.editKeys(options.SSHKeys, options.Stdin)
	} else {
		configs, err = f.forEachRole(options)
	}
	if err != nil {
		return nil, err
	}
	return &Result{configs, f.warnings}, nil
}

func readFacts(ctx context.Context, c *cluster.Cluster, options Options) (_ *facts, err error) {
	if len(options.Pools) == 0 {
		return nil, errors.New("name the pools, as in --pools worker")
	}
	f := &facts{name: options.Name}
	if f.Snapshot, err = c.PoolSnapshot(ctx); err != nil {
		return nil, err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(options.Pools))) {
		pool, err := resolve.FindPool(f.Snapshot, name)
		if err != nil {
			return nil, err
		} else if !selectsRole(pool, name) {
			return nil, fmt.Errorf("pool/%s does not select the configs of role %[1]s, so the labels that it wants are not known; see %s",
				name, f.Advice.Kube("get mcp {name} -o yaml", name))
		}
		for _, source := range pool.Spec.Configuration.Source {
			if c.Offline() && !f.HasConfig(source.Name) {
				return nil, fmt.Errorf("machineconfig/%s, a source of pool/%s, is %w; add the output of %s",
					source.Name, name, cluster.ErrNotCaptured, f.Advice.Kube("get mc -o yaml"))
			}
		}
		f.named = append(f.named, pool)
	}
	f.chooseRoles()
	f.sources, err = c.ConfigsNamed(ctx, f.Snapshot, f.SourceNames(f.Pools...))
	return f, err
}

func selectsRole(pool *mco.Pool, role string) bool {
	return mco.Selects(pool.Spec.MachineConfigSelector, map[string]string{ondisk.RoleKey: role})
}

// chooseRoles gives a pool one config, since with two it would get each kernel argument twice.
func (f *facts) chooseRoles() {
	for _, pool := range f.named {
		inherits := func(other *mco.Pool) bool { return selectsRole(pool, other.Name) && !selectsRole(other, pool.Name) }
		if !slices.ContainsFunc(f.named, inherits) && !slices.ContainsFunc(f.roles, func(role string) bool { return selectsRole(pool, role) }) {
			f.roles = append(f.roles, pool.Name)
		}
	}
	for _, pool := range f.Pools {
		for _, role := range f.roles {
			if role != pool.Name && selectsRole(pool, role) && !slices.Contains(f.named, pool) {
				f.warnf("pool/%s selects the configs of role %s too", pool.Name, role)
			}
		}
	}
}

func (f *facts) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(f.warnings, warning) {
		f.warnings = append(f.warnings, warning)
	}
}

// source is nil if no pool has one of that name.
func (f *facts) source(name string) *mco.Config {
	if i := slices.IndexFunc(f.sources, func(c *mco.Config) bool { return c.Name == name }); i >= 0 {
		return f.sources[i]
	}
	return nil
}

func (f *facts) rules() mco.RenderRules { return mco.RenderRulesOf(f.Release()) }

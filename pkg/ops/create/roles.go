package create

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func (f *facts) forEachRole(options Options) (configs []Config, err error) {
	draft, err := f.draftOf(options)
	if err != nil {
		return nil, err
	}
	for _, role := range f.roles {
		name, err := f.nameFor(role, draft.subject)
		if err != nil {
			return nil, err
		}
		config, decoded, err := draft.forPool(mco.SourcesOf(f.Pool(role), f.sources)).translate(name, map[string]string{ondisk.RoleKey: role})
		if err == nil {
			err = f.check(decoded)
		}
		if err != nil {
			return nil, err
		}
		configs = append(configs, config)
	}
	return configs, nil
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func slug(text string) string {
	return strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "-"), "-")
}

func (f *facts) nameFor(role, subject string) (string, error) {
	name := strings.ReplaceAll(f.name, "ROLE", role)
	if f.name == "" {
		name = "99-" + role + "-" + slug(subject)
	} else if name == f.name && len(f.roles) > 1 {
		return "", errors.New("each role needs a config of its own; put ROLE in --name, as in 99-ROLE-chrony")
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 || mco.RenderedFor(name) != "" {
		return "", fmt.Errorf("%q cannot be the name of a MachineConfig; give one with --name, in lower case letters, digits and dashes", name)
	}
	return name, nil
}

// check judges a new config by itself, and among the sources of each pool.
func (f *facts) check(config *mco.Config) error {
	if problems := slices.Concat(lint.Failures(nil, config), lint.BadCredentials(nil, config)); len(problems) > 0 {
		return errors.New(problems[0].Message)
	} else if err := f.checkReplaces(config); err != nil {
		return err
	}
	others := mco.Filter(f.sources, func(c *mco.Config) bool { return c.Name != config.Name })
	for _, pool := range f.Pools {
		sources := mco.SourcesOf(pool, append(slices.Clip(others), config))
		if !slices.Contains(sources, config) {
			continue
		}
		f.warnOfArguments(config, sources)
		for _, owner := range diff.Outline(sources, f.rules()) {
			if !slices.Contains(owner.Losers(), config) {
				continue
			}
			winner := owner.ContentsFrom().Name
			if !slices.Contains(f.named, pool) {
				f.warnf("pool/%s keeps the %s of machineconfig/%s", pool.Name, owner.Name, winner)
				continue
			}
			return fmt.Errorf("in pool/%s, machineconfig/%s comes after %s, and would override %s; change that config, "+
				"or name this pool alone and give a --name that comes later", pool.Name, winner, config.Name, owner.Name)
		}
	}
	return nil
}

// checkReplaces keeps an apply from removing what a config of the same name sets besides.
func (f *facts) checkReplaces(config *mco.Config) error {
	if !f.HasConfig(config.Name) {
		return nil
	}
	old := f.source(config.Name)
	if old == nil || old.Generated() || old.Labels[ondisk.RoleKey] != config.Labels[ondisk.RoleKey] {
		return fmt.Errorf("machineconfig/%s exists, and is the operator's or of another role; give another --name", config.Name)
	}
	had, err := subjectsOf(old)
	has, _ := subjectsOf(config)
	if lost := slices.DeleteFunc(had, func(subject string) bool { return slices.Contains(has, subject) }); len(lost) > 0 {
		err = fmt.Errorf("it also sets %s, which would be lost", mco.ListNames(lost))
	}
	if err != nil {
		return fmt.Errorf("machineconfig/%s exists, and %w; give another --name", config.Name, err)
	}
	f.warnf("machineconfig/%s exists, and this takes its place", config.Name)
	f.warnOfOwner(old)
	return nil
}

func (f *facts) warnOfOwner(config *mco.Config) {
	if owner := mco.GitOpsOwner(config); owner != "" {
		f.warnf("machineconfig/%s is managed by %s, so make the change in its source", config.Name, owner)
	}
}

// subjectsOf names what a config sets, whatever the values.
func subjectsOf(config *mco.Config) (subjects []string, err error) {
	items, err := diff.Items(config)
	for _, item := range items {
		if item.Name != diff.KernelArguments {
			subjects = append(subjects, item.Name)
		}
	}
	for _, argument := range ondisk.KernelArguments(config.Spec.KernelArguments...) {
		subjects = append(subjects, "the kernel argument "+argumentKey(argument))
	}
	return subjects, err
}

func (f *facts) warnOfArguments(config *mco.Config, sources []*mco.Config) {
	for _, source := range sources {
		for _, theirs := range ondisk.KernelArguments(source.Spec.KernelArguments...) {
			if source != config && slices.ContainsFunc(config.Spec.KernelArguments,
				func(ours string) bool { return argumentKey(ours) == argumentKey(theirs) }) {
				f.warnf("machineconfig/%s has the kernel argument %s, and the nodes would get both", source.Name, theirs)
			}
		}
	}
}

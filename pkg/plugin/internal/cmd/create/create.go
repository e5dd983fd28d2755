// Package create is the command oc mco create.
package create

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/pkg/ops/create"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "create"
	c.Short = "Print the MachineConfigs for a file, an SSH key, a CA, kernel arguments or a unit"
	c.Long = `It changes nothing. Put its output in git, or pipe it into preview -f - and
rollout start -f -. With -o butane, it prints the form that people can review.`
	c.Add("", file, sshKey, authority, kernelArguments, unit)
}

func file(c *cli.Command) {
	c.Use = "file PATH --from-file FILE"
	c.Short = "Print the MachineConfigs that put a file on the nodes"
	c.Example = "oc mco create file /etc/chrony.conf --from-file chrony.conf --pools worker,master"
	options := common(c)
	c.Flags.StringVar(&options.File.From, "from-file", "", "The local `file` with the contents, or - for stdin")
	c.Flags.BoolVar(&options.File.Exact, "exact", false, "Keep CRLF and a byte order mark in a text")
	mode := c.Flags.String("mode", "", "The mode, in octal (default: that of the pool's file, or 0755 for a script, or 0644)")
	c.Args = func(args []string) error {
		if len(args) != 1 || args[0] == "" || options.File.From == "" {
			return errors.New("name one path on the nodes, and its contents with --from-file")
		}
		options.File.Path = args[0]
		bits, err := strconv.ParseUint(*mode, 8, 9)
		if err == nil {
			options.File.Mode = new(fs.FileMode(bits))
		}
		return flags.Refuse(c, err != nil, fmt.Sprintf("is %q; use an octal mode up to 0777", *mode), "mode")
	}
}

func sshKey(c *cli.Command) {
	c.Use = "ssh-key (--add FILE | --remove FILE)"
	c.Short = "Print the MachineConfigs that add or remove SSH keys of user core"
	c.Long = `A new key joins those in 99-ROLE-ssh. A key is removed from every source of the
pools that has it. Each config that changes is printed whole.`
	c.Example = `
oc mco create ssh-key --add new.pub --pools worker,master
oc mco create ssh-key --remove old.pub --pools worker,master`
	options := common(c)
	c.Flags.StringArrayVar(&options.SSHKeys.Add, "add", nil, "A `file` of public keys to add, or - for stdin (repeatable)")
	c.Flags.StringArrayVar(&options.SSHKeys.Remove, "remove", nil, "A `file` of public keys to remove, or a fingerprint that starts with SHA256: (repeatable)")
	c.Read(func() error {
		if len(options.SSHKeys.Add)+len(options.SSHKeys.Remove) == 0 {
			return errors.New("name the keys, with --add or --remove")
		}
		return flags.Refuse(c, len(options.SSHKeys.Add) == 0, "works only with --add", "name")
	})
}

func authority(c *cli.Command) {
	c.Use = "ca FILE"
	c.Short = "Print the MachineConfigs that have the nodes trust a certificate authority"
	c.Long = "FILE is in PEM or DER. It is for the programs of the nodes, and not for pods."
	c.Example = "oc mco create ca corporate.pem --pools worker,master"
	options := common(c)
	flags.Complete(c, 1, flags.Files)
	c.Args = func(args []string) error {
		if len(args) != 1 || args[0] == "" {
			return errors.New("name one file of certificates")
		}
		options.CA = args[0]
		return nil
	}
}

func kernelArguments(c *cli.Command) {
	c.Use = "kernel-arg ARGUMENT..."
	c.Short = "Print the MachineConfigs that add kernel arguments"
	c.Example = "oc mco create kernel-arg nosmt --pools worker,master"
	c.Args = oneOrMore(&common(c).KernelArguments, "kernel arguments")
}

func unit(c *cli.Command) {
	c.Use = "unit FILE..."
	c.Short = "Print the MachineConfigs that add systemd units or drop-ins"
	c.Long = "Each file has the name of its unit. A unit with an [Install] section is enabled."
	c.Example = `
oc mco create unit trim.service trim.timer --pools worker
oc mco create unit 30-limits.conf --dropin-for crio.service --pools worker`
	options := common(c)
	c.Flags.StringVar(&options.Units.DropinFor, "dropin-for", "", "Make the files drop-ins of this `unit`")
	flags.Complete(c, flags.Many, flags.Files)
	c.Args = oneOrMore(&options.Units.Files, "files of units")
}

func oneOrMore(into *[]string, what string) func([]string) error {
	return func(args []string) error {
		if *into = args; len(args) == 0 {
			return errors.New("name one or more " + what)
		}
		return nil
	}
}

func common(c *cli.Command) *create.Options {
	options := &create.Options{Stdin: c.In}
	c.Formats = []string{printer.Butane}
	c.Flags.StringSliceVar(&options.Pools, "pools", nil, "The pools that get it")
	c.Flags.StringVar(&options.Name, "name", "", "The name of each config, in which ROLE stands for its role (default: 99-ROLE-SUBJECT)")
	c.Read(func() error {
		if len(options.Pools) == 0 {
			return errors.New("name the pools, as in --pools worker")
		}
		return flags.BareNames(options.Pools, resolve.Pool)
	})
	c.Run = func() error {
		cluster, err := c.Connection.Open()
		if err != nil {
			return err
		}
		result, err := create.Run(c.Context, cluster, *options)
		if err != nil {
			return err
		}
		return printConfigs(c.Env, result)
	}
	return options
}

// printConfigs masks nothing, since a masked config could be applied.
func printConfigs(env *cli.Env, result *create.Result) error {
	var objects []json.RawMessage
	var documents []string
	for _, config := range result.Configs {
		if !env.ShowSecrets && redact.InDocument(config.Object) {
			return fmt.Errorf("machineconfig/%s holds a password, a key or a private file, which everyone who may read MachineConfigs would see; "+
				"add --show-secrets to print it", config.Name)
		}
		objects, documents = append(objects, config.Object), append(documents, config.Butane)
	}
	page := env.NewPage(env.Out)
	page.Warn(result.Warnings...)
	if env.Format != printer.Butane {
		env.Format = cmp.Or(env.Format, "yaml")
		return errors.Join(env.Print(page), env.PrintObjects(objects))
	} else if i := slices.Index(documents, ""); i >= 0 {
		return fmt.Errorf("machineconfig/%s holds more than keys, which Butane would not keep as it is; use -o yaml", result.Configs[i].Name)
	} else if len(documents) > 1 {
		page.Warn("the butane program reads only the first document of a file, so give it each of these in a file of its own")
	}
	page.File(strings.Join(documents, "---\n"))
	return env.Print(page)
}

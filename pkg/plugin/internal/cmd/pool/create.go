package pool

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/pkg/ops/poolcreate"
	"github.com/oc-mco/oc-mco/pkg/ops/userdata"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

func create(c *cli.Command) {
	c.Use = "create NAME [-f FILE]"
	c.Short = "Create a custom pool, and MachineSets that boot straight into it"
	c.Long = `The pool inherits from worker. Its MachineConfigs, the pool, its user-data and
the copies of MachineSets are created in the order that a first boot needs. So
it can have what a running node cannot apply, such as partitions or a RAID.

The files may hold MachineConfigs, KubeletConfigs and ContainerRuntimeConfigs.
Each is made for this pool alone, whichever pool it names.

Without --from-machineset, it prints the pointer config to boot machines from.`
	c.Example = `
# Create workers that keep containers on two NVMe disks; then use pool migrate
oc mco pool create worker-nvme --from-machineset workers-a --instance-type m5d.xlarge \
    --instance-storage /var/lib/containers --disks 2

# Print the objects for git, with Argo CD sync waves
oc mco pool create infra -f infra.yaml --from-machineset workers-a --replicas 3 --dry-run -o yaml`
	options := poolcreate.Options{Stdin: c.In}
	flags.Change(c, &options.ChangeOptions)
	flags.Manifests(c, &options.Files, &options.Kustomizations, &options.FilesDir)
	c.Flags.StringSliceVar(&options.FromMachineSets, "from-machineset", nil, "Copy this MachineSet (repeatable, one for each zone)")
	c.Flags.IntVar(&options.Replicas, "replicas", 0, "The replicas of each copy (default 0, for pool migrate)")
	taints := c.Flags.StringSlice("taint", nil, "Taint the nodes of the copies, as `KEY[=VALUE]:EFFECT` (repeatable)")
	c.Flags.StringVar(&options.InstanceType, "instance-type", "", "The instance type, VM size, machine type, flavor or profile of the copies")
	c.Flags.Int64Var(&options.CPUs, "cpus", 0, "The processors of each machine, on vSphere, Nutanix and PowerVS")
	memory := c.Flags.String("memory", "", "The memory of each machine, such as 32Gi, on vSphere, Nutanix and PowerVS")
	c.Flags.StringVar(&options.InstanceStorage, "instance-storage", "", "Stripe the ephemeral disks of AWS, GCP or Azure, and mount them at this `path`")
	c.Flags.IntVar(&options.Disks, "disks", 0, "The exact number of ephemeral disks that the instance type has")
	c.Args = func(args []string) error {
		if options.InstanceStorage != "/" {
			options.InstanceStorage = strings.TrimSuffix(options.InstanceStorage, "/")
		}
		return cmp.Or(flags.ReadPool(args, &options.Pool), readTaints(*taints, &options.Taints), readMemory(*memory, &options),
			flags.BareNames(options.FromMachineSets, resolve.MachineSet))
	}
	c.Run = func() error {
		cluster, err := c.Connection.Open()
		if err != nil {
			return err
		}
		result, err := poolcreate.Run(c.Context, cluster, options)
		if err != nil {
			return err
		}
		return printCreated(c.Env, result)
	}
}

func readTaints(texts []string, taints *[]corev1.Taint) error {
	for _, text := range texts {
		pair, effect, _ := strings.Cut(text, ":")
		key, value, _ := strings.Cut(pair, "=")
		known := slices.Contains([]string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, effect)
		if !known || len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) > 0 {
			return fmt.Errorf("--taint is %q; use KEY[=VALUE]:EFFECT, with NoSchedule, PreferNoSchedule or NoExecute", text)
		}
		*taints = append(*taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	return nil
}

func readMemory(text string, options *poolcreate.Options) error {
	if text == "" {
		return nil
	}
	amount, err := resource.ParseQuantity(text)
	if err != nil || amount.Value() < 1<<30 || amount.Value()%(1<<20) != 0 {
		return fmt.Errorf("--memory is %q; use at least 1Gi, in Gi or Mi", text)
	}
	options.MemoryMiB = amount.Value() >> 20
	return nil
}

// printCreated never masks a pointer config, since a machine has to boot from it as it is.
func printCreated(env *cli.Env, result *poolcreate.Result) error {
	switch {
	case env.DryRun || len(result.MachineSets) > 0:
	case !env.ShowSecrets && redact.InDocument(result.UserData):
		// Whoever sends stdout to a file must not take an empty one for the pointer config.
		return fmt.Errorf("pool/%s was created, but its pointer config holds a credential; run this again with --show-secrets to print it", result.Pool)
	case env.Format != "":
		var fields map[string]json.RawMessage
		document, err := env.MaskedJSON(result)
		if err = cmp.Or(err, json.Unmarshal(document, &fields)); err != nil {
			return err
		}
		fields["pointer"] = result.UserData
		return env.PrintUnmasked(fields)
	}
	return createOutput.Print(env, result, nil)
}

var createOutput = cli.Output[poolcreate.Result]{
	Objects: func(result *poolcreate.Result) ([]json.RawMessage, string) {
		if slices.ContainsFunc(result.Objects, func(object json.RawMessage) bool { return redact.InDocument(object) }) {
			return result.Objects, "the user-data or a config holds a password, a key, an HTTP header or a private file"
		}
		return result.Objects, ""
	},
	View: func(p *printer.Page, result *poolcreate.Result) {
		if len(result.MachineSets) == 0 {
			// Stdout holds nothing else, so that it can go to a file.
			p.Notice(fmt.Sprintf("pool/%s serves %s to machines that boot from this pointer config:", result.Pool, result.Config))
			p.Unmasked(strings.TrimSpace(string(result.UserData)))
			return
		}
		p.Linef("pool/%s serves %s.", result.Pool, result.Config)
		for _, name := range result.MachineSets {
			p.Linef("machineset/%s boots into it. Scale it up, or run %s.", name, p.Advice.MCO("pool migrate --from OLD --to {name}", name))
		}
	},
}

func userData(c *cli.Command) {
	c.Use = "user-data NAME"
	c.Short = "Create the secret that a pool's new machines boot from"
	c.Long = `The secret is NAME-user-data, and its machines boot straight into pool NAME. It
is a copy of the secret that the MachineSet or the worker pool uses, with only
the pool in the URL changed. A second run changes nothing.`
	c.Example = `
# Create worker-new-user-data
oc mco pool user-data worker-new

# Also make a MachineSet boot from it and label its nodes for the pool
oc mco pool user-data worker-new --machineset workers-a

# Add to the first boot of one MachineSet's machines
oc mco pool user-data worker --machineset workers-a --include partitions.ign

# Print the objects for git, from a dump
oc mco pool user-data worker-new --offline dump.yaml --dry-run -o yaml`
	options := userdata.Options{Stdin: c.In}
	flags.Pool(c, &options.Pool)
	flags.Change(c, &options.ChangeOptions)
	c.Flags.StringVar(&options.MachineSet, "machineset", "", "Point this MachineSet at the secret, and add the pool's node label to it")
	c.Flags.StringVar(&options.FromSecret, "from-secret", "", "Copy this secret (default: the one that the MachineSet or the worker pool uses)")
	c.Flags.BoolVar(&options.Overwrite, "overwrite", false, "Replace a different secret of the same name, after saving it")
	c.Flags.StringArrayVar(&options.Include, "include", nil,
		"Add the Ignition config or MachineConfig in this `file`, for this MachineSet and at first boot only (repeatable)")
	flags.Name(c, "machineset", &options.MachineSet, resolve.MachineSet)
	c.Run = func() error { return cli.Run(c, userdata.Run, options, userDataOutput) }
}

var userDataOutput = cli.Output[userdata.Result]{
	Unchanged: func(result *userdata.Result) bool { return len(result.Changed) == 0 },
	Objects: func(result *userdata.Result) ([]json.RawMessage, string) {
		if redact.InDocument(result.UserData) {
			return result.Objects, "the user-data holds a password, a key, an HTTP header or a private file"
		}
		return result.Objects, ""
	},
	View: func(p *printer.Page, result *userdata.Result) {
		if len(result.Changed) == 0 {
			p.Linef("secret/%s is unchanged.", result.Secret)
			return
		}
		for _, object := range result.Changed {
			p.Linef("%s was written.", object)
		}
		for _, backup := range result.Backups {
			p.Linef("The old version is in %s", backup)
		}
		p.Linef("A machine that boots from secret/%s gets %s.", result.Secret, result.Config)
	},
}

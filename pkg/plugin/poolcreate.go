package plugin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/pkg/ops/poolcreate"
)

func (a *app) poolCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME [-f FILE]",
		Short: "Create a custom pool, and MachineSets that boot straight into it",
		Long: `Create a pool that inherits worker: its MachineConfigs, the pool, its user-data
and copies of MachineSets, in the order that a first boot needs. So it can have
what running nodes cannot take, such as partitions or a RAID.

Without --from-machineset it prints the pointer config to boot machines from.`,
		Example: a.examples(`
# Workers whose two NVMe disks hold the containers; pool migrate then moves to them
oc mco pool create worker-nvme --from-machineset workers-a --instance-type m5d.xlarge \
    --instance-storage /var/lib/containers --disks 2

# The same objects for git, with Argo CD sync waves
oc mco pool create infra -f infra.yaml --from-machineset workers-a --replicas 3 --dry-run -o yaml`),
	}
	options, change, flags := poolcreate.Options{Stdin: a.streams.In}, addChangeFlags(cmd), cmd.Flags()
	flags.StringArrayVarP(&options.Files, "filename", "f", nil, "MachineConfigs for this pool alone (repeatable; - is stdin)")
	flags.StringSliceVar(&options.FromMachineSets, "from-machineset", nil, "Copy this MachineSet (repeatable, one for each zone)")
	flags.IntVar(&options.Replicas, "replicas", 0, "The replicas of each copy (default 0, for pool migrate)")
	taints := flags.StringSlice("taint", nil, "Taint the copies' nodes, as `KEY[=VALUE]:EFFECT` (repeatable)")
	flags.StringVar(&options.InstanceType, "instance-type", "", "The copies' instance type, VM size, machine type, flavor or profile")
	flags.Int64Var(&options.CPUs, "cpus", 0, "The copies' processors, on vSphere, Nutanix and PowerVS")
	memory := flags.String("memory", "", "Their memory there, such as 32Gi")
	flags.StringVar(&options.InstanceStorage, "instance-storage", "", "Stripe the ephemeral disks of AWS, GCP or Azure, and mount them at this `path`")
	flags.IntVar(&options.Disks, "disks", 0, "Exactly how many of those the instance type has")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var problems [3]error
		options.Pool, problems[0] = onePool(args)
		options.Taints, problems[1] = parseTaints(*taints)
		options.MemoryMiB, problems[2] = parseMemory(*memory)
		if err := cmp.Or(cmp.Or(problems[:]...), bareNames(options.FromMachineSets, resolve.MachineSet)); err != nil {
			return misuse(cmd, err)
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		if options.ChangeOptions = a.changeOptions(change); options.InstanceStorage != "/" {
			options.InstanceStorage = strings.TrimSuffix(options.InstanceStorage, "/")
		}
		result, err := poolcreate.Run(cmd.Context(), cluster, options)
		if err != nil {
			return err
		}
		return a.printCreated(result, change.isDryRun())
	}
	return cmd
}

func parseTaints(texts []string) (taints []corev1.Taint, err error) {
	for _, text := range texts {
		pair, effect, _ := strings.Cut(text, ":")
		key, value, _ := strings.Cut(pair, "=")
		if !slices.Contains([]string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, effect) || len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) > 0 {
			return nil, fmt.Errorf("--taint is %q; use KEY[=VALUE]:EFFECT, with NoSchedule, PreferNoSchedule or NoExecute", text)
		}
		taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	return taints, nil
}

func parseMemory(text string) (mebibytes int64, err error) {
	if text == "" {
		return 0, nil
	}
	amount, err := resource.ParseQuantity(text)
	if err != nil || amount.Value() < 1<<30 || amount.Value()%(1<<20) != 0 {
		return 0, fmt.Errorf("--memory is %q; use at least 1Gi, in Gi or Mi", text)
	}
	return amount.Value() >> 20, nil
}

func (a *app) printCreated(result *poolcreate.Result, dryRun bool) error {
	hidden := !a.showSecrets && redact.InDocument(result.UserData)
	if a.output != "" && dryRun {
		if !a.showSecrets && slices.ContainsFunc(result.Objects, func(object json.RawMessage) bool { return redact.InDocument(object) }) {
			return errors.New("the user-data or a config holds a password, a key, an HTTP header or a private file; add --show-secrets to print it")
		}
		return a.printObjects(result.Objects)
	}
	if a.output != "" && !hidden && len(result.MachineSets) == 0 {
		return a.printWithPointer(result)
	}
	if hidden && len(result.MachineSets) == 0 && !dryRun {
		// Whoever sends stdout to a file must not take an empty one for the pointer config.
		return fmt.Errorf("pool/%s is made, but its pointer config holds a credential; run this again with --show-secrets to print it", result.Pool)
	}
	return printChange(a, result, dryRun, func() {
		if len(result.MachineSets) > 0 {
			a.printf("pool/%s serves %s", result.Pool, result.Config)
			for _, name := range result.MachineSets {
				a.printf("machineset/%s boots into it; scale it, or run %s", name, a.advice().MCO("pool migrate --from OLD --to {name}", name))
			}
			return
		}
		// Stdout holds nothing else, so that it can go to a file.
		a.progress.stop()
		fmt.Fprintf(a.streams.ErrOut, "pool/%s serves %s to machines that boot from this pointer config:\n", result.Pool, result.Config)
		fmt.Fprintln(a.streams.Out, printable(strings.TrimSpace(string(result.UserData))))
	})
}

// printWithPointer masks all but the pointer config, which a machine has to boot from as it is.
func (a *app) printWithPointer(result *poolcreate.Result) error {
	document, err := json.Marshal(result)
	if err != nil {
		return err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(a.maskedJSON(document), &fields); err != nil {
		return err
	}
	fields["pointer"] = result.UserData
	if document, err = json.MarshalIndent(fields, "", "  "); err != nil {
		return err
	}
	return a.printDocument(document)
}

package operator

import (
	"bytes"
	"context"
	"embed"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

//go:embed manifests
var manifests embed.FS

// crds lists files of openshift/api as FOLDER:NAME.
var crds = []string{
	"machineconfiguration/v1:0000_80_machine-config_01_machineconfigs",
	"machineconfiguration/v1:0000_80_machine-config_01_machineconfigpools-SelfManagedHA",
	"machineconfiguration/v1:0000_80_machine-config_01_machineconfignodes-SelfManagedHA-Default",
	"machineconfiguration/v1:0000_80_machine-config_01_controllerconfigs-Default",
	"machineconfiguration/v1:0000_80_machine-config_01_machineosconfigs",
	"machineconfiguration/v1:0000_80_machine-config_01_machineosbuilds",
	"operator/v1:0000_80_machine-config_01_machineconfigurations",
	"operator/v1:0000_12_etcd_01_etcds-Default",
	"machine/v1beta1:0000_10_machine-api_01_machines-Default",
	"machine/v1beta1:0000_10_machine-api_01_machinesets-Default",
	"machine/v1beta1:0000_10_machine-api_01_machinehealthchecks",
	"config/v1:0000_00_cluster-version-operator_01_clusteroperators",
	"config/v1:0000_00_cluster-version-operator_01_clusterversions-Default",
	"config/v1:0000_10_config-operator_01_infrastructures-Default",
	"machineconfiguration/v1:0000_80_machine-config_01_kubeletconfigs-Default",
	"machineconfiguration/v1:0000_80_machine-config_01_containerruntimeconfigs",
	"config/v1:0000_10_config-operator_01_images",
	"config/v1:0000_10_config-operator_01_imagedigestmirrorsets",
	"config/v1:0000_10_config-operator_01_imagetagmirrorsets",
	"operator/v1alpha1:0000_10_config-operator_01_imagecontentsourcepolicies",
}

// Install does the installer's job: the CRDs from a copy of openshift/api, then
// the objects of a new cluster.
func Install(ctx context.Context, clients *kube.Clients, openshiftAPI string, cluster Cluster) error {
	var group errgroup.Group
	wanted, files := crds, []string{"cluster.yaml", "daemon.yaml", "pools.yaml"}
	if cluster.Programs != nil {
		wanted, files = slices.Concat(crds, programCRDs), append(files, "programs.yaml")
	}
	for _, crd := range wanted {
		group.Go(func() error {
			folder, name, _ := strings.Cut(crd, ":")
			text, err := os.ReadFile(filepath.Join(openshiftAPI, folder, "zz_generated.crd-manifests", name+".crd.yaml"))
			if err != nil {
				return err
			}
			return clients.Apply(ctx, text)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	templates, err := template.New("").Funcs(template.FuncMap{
		"dataURL": func(text string) string { return dataURL([]byte(text)) },
		"file": func(name string) (string, error) {
			data, err := manifests.ReadFile("manifests/" + name)
			return string(data), err
		},
		"featureGates": func() (string, error) { return featureGates(openshiftAPI, cluster.Release) },
		"base64":       base64.StdEncoding.EncodeToString,
	}).ParseFS(manifests, "manifests/*.yaml")
	if err != nil {
		return err
	}
	values := struct {
		Cluster
		Roles      []string
		Quorum     int
		ToolsImage string
	}{cluster, []string{"master", "worker"}, cluster.Masters - 1, kube.ToolsImage}
	for _, name := range files {
		var text bytes.Buffer
		if err := templates.ExecuteTemplate(&text, name, values); err != nil {
			return err
		}
		// A new CRD takes a moment to be served.
		if err := kube.Until(ctx, func() error { return clients.Apply(ctx, text.Bytes()) }); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	for _, role := range values.Roles {
		secret := cluster.userData(role+"-user-data", role, "3.2.0")
		if _, err := clients.Core.CoreV1().Secrets(secret.Namespace).Create(ctx, secret, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

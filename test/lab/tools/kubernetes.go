package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	condaKubernetes = "1.34.3"
	builtKubernetes = "1.34.4"
	binSetting      = "OC_MCO_KUBE_BIN"
)

func (f fetcher) kubernetes(ctx context.Context, realNodes bool) (string, error) {
	programs := []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"}
	if realNodes {
		programs = append(programs, "kubelet")
	}
	if dir := os.Getenv(binSetting); dir != "" {
		if missing := firstMissing(dir, programs); missing != "" {
			return "", fmt.Errorf("%s is %s, which has no %s", binSetting, dir, missing)
		}
		return filepath.Abs(dir)
	}
	if server, err := exec.LookPath(programs[0]); err == nil && firstMissing(filepath.Dir(server), programs) == "" {
		return filepath.Dir(server), nil
	}
	if conda() != "" {
		return f.fromConda(ctx, "kubernetes-"+condaKubernetes, "kubernetes-server="+condaKubernetes, "kubernetes-client="+condaKubernetes)
	}
	return f.buildKubernetes(ctx, programs)
}

// oc cannot be built from a module, so it may be absent.
func (f fetcher) oc(ctx context.Context, kubernetes string) (string, error) {
	for _, candidate := range []string{filepath.Join(kubernetes, "oc"), "oc"} {
		if found, err := exec.LookPath(candidate); err == nil {
			return found, nil
		}
	}
	if conda() == "" {
		return "", nil
	}
	dir, err := f.fromConda(ctx, "openshift-cli", "openshift-cli")
	return filepath.Join(dir, "oc"), err
}

func firstMissing(dir string, programs []string) string {
	for _, program := range programs {
		if _, err := os.Stat(filepath.Join(dir, program)); err != nil {
			return program
		}
	}
	return ""
}

func conda() string {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if found, err := exec.LookPath(name); err == nil {
			return found
		}
	}
	return ""
}

func (f fetcher) fromConda(ctx context.Context, name string, packages ...string) (string, error) {
	dir, err := f.once(name, "installing "+strings.Join(packages, " ")+" from conda-forge", func(dir string) error {
		create := []string{conda(), "create", "--yes", "--prefix", filepath.Join(dir, "env"), "--override-channels", "--channel", "conda-forge"}
		_, err := run(ctx, "", nil, append(create, packages...)...)
		return err
	})
	return filepath.Join(dir, "env", "bin"), err
}

func (f fetcher) buildKubernetes(ctx context.Context, programs []string) (string, error) {
	const module = "k8s.io/kubernetes"
	name := fmt.Sprintf("kubernetes-%s-%d-programs", builtKubernetes, len(programs))
	dir, err := f.once(name, "building Kubernetes, which takes 10 to 20 minutes on two cores", func(dir string) error {
		replacements, err := stagingReplacements(ctx, dir, module+"@v"+builtKubernetes)
		if err != nil {
			return err
		}
		get := []string{"get", "-tool"}
		for _, program := range programs {
			get = append(get, module+"/cmd/"+program+"@v"+builtKubernetes)
		}
		// Unstamped, the programs report v0.0.0 and kubectl version fails.
		stamp := "-X k8s.io/component-base/version.gitVersion=v" + builtKubernetes
		return inWrapperModule(ctx, dir, []string{"CGO_ENABLED=0"},
			append([]string{"mod", "edit"}, replacements...), get, []string{"build", "-ldflags", stamp, "-o", "bin/", "tool"})
	})
	return filepath.Join(dir, "bin"), err
}

// stagingReplacements maps the modules that Kubernetes keeps in its own tree to
// their published versions.
func stagingReplacements(ctx context.Context, dir, module string) ([]string, error) {
	goMod, err := run(ctx, dir, nil, "go", "list", "-m", "-f", "{{.GoMod}}", module)
	if err != nil {
		return nil, err
	}
	text, err := run(ctx, dir, nil, "go", "mod", "edit", "-json", goMod)
	if err != nil {
		return nil, err
	}
	var parsed struct {
		Replace []struct{ Old struct{ Path string } }
	}
	if err := json.Unmarshal([]byte(text), &parsed); err != nil {
		return nil, err
	}
	var flags []string
	for _, replace := range parsed.Replace {
		flags = append(flags, fmt.Sprintf("-replace=%[1]s=%[1]s@v0%s", replace.Old.Path, strings.TrimPrefix(builtKubernetes, "1")))
	}
	return flags, nil
}

package operator

import (
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/yaml"
)

// RuntimeTemplates are the files that the container runtime controller starts from, as pairs of a path and its contents.
var RuntimeTemplates = []string{
	"/etc/containers/registries.conf", "unqualified-search-registries = ['registry.example.com']\n",
	"/etc/containers/policy.json", `{"default": [{"type": "insecureAcceptAnything"}], "transports": {"docker-daemon": {"": [{"type": "reject"}]}}}`,
	"/etc/containers/storage.conf", "[storage]\ndriver = \"overlay\"\n",
}

// WriteTemplates lays those out as the operator's own controller reads them.
func WriteTemplates(folder string) error {
	for _, role := range []string{"master", "worker"} {
		files := filepath.Join(folder, role, "01-"+role+"-container-runtime", "_base", "files")
		if err := os.MkdirAll(files, 0o755); err != nil {
			return err
		}
		for pair := range slices.Chunk(RuntimeTemplates, 2) {
			text, err := yaml.Marshal(map[string]any{"path": pair[0], "mode": 0o644, "contents": map[string]string{"inline": pair[1]}})
			if err == nil {
				err = os.WriteFile(filepath.Join(files, filepath.Base(pair[0])+".yaml"), text, 0o644)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

package create

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// SSHKeys changes the keys of user core. Both have local files of public keys, and Remove also takes a fingerprint, as SHA256:....
type SSHKeys struct{ Add, Remove []string }

// keyEdit holds the keys of each source that changes, by its name.
type keyEdit struct {
	*facts
	edited map[string][]string
}

// editKeys removes first, so that a key can come back with other options. The pool has the keys of all its sources together.
func (f *facts) editKeys(keys SSHKeys, stdin io.Reader) (configs []Config, err error) {
	e := keyEdit{f, map[string][]string{}}
	for _, given := range keys.Remove {
		fingerprints := []string{given}
		if !strings.HasPrefix(given, "SHA256:") {
			lines, err := readKeys(given, stdin)
			if err != nil {
				return nil, err
			}
			fingerprints = fingerprintsOf(lines)
		}
		for _, fingerprint := range fingerprints {
			if err := e.remove(fingerprint); err != nil {
				return nil, err
			}
		}
	}
	for _, given := range keys.Add {
		lines, err := readKeys(given, stdin)
		for _, line := range lines {
			err = errors.Join(err, e.add(line))
		}
		if err != nil {
			return nil, err
		}
	}
	return e.configs()
}

// readKeys never quotes a line, which may be part of a private key.
func readKeys(name string, stdin io.Reader) (keys []string, err error) {
	contents, err := readLocal(name, stdin)
	if err != nil {
		return nil, err
	} else if contents = asUnixText(contents); bytes.Contains(contents, []byte("PRIVATE KEY")) {
		return nil, fmt.Errorf("%s is a private key; give its .pub file", name)
	}
	for i, line := range strings.Split(string(contents), "\n") {
		if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "#") {
			continue
		} else if !lint.IsAuthorizedKey(line) || !isPlain([]byte(line)) {
			return nil, fmt.Errorf("%s:%d is not an SSH public key; give the whole line of a .pub file of OpenSSH", name, i+1)
		}
		keys = append(keys, line)
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s holds no SSH public key", name)
	}
	return keys, nil
}

// fingerprintsOf takes entries of several lines too, as the installer writes them.
func fingerprintsOf(entries []string) (fingerprints []string) {
	for line := range strings.Lines(strings.Join(entries, "\n")) {
		if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil {
			fingerprints = append(fingerprints, ssh.FingerprintSHA256(key))
		}
	}
	return fingerprints
}

func (e keyEdit) keysOf(source *mco.Config) []string {
	if keys, edited := e.edited[source.Name]; edited {
		return keys
	}
	return lint.ParsedOrEmpty(source).SSHKeys()
}

func (e keyEdit) fingerprintsIn(pool *mco.Pool) (fingerprints []string) {
	for _, source := range mco.SourcesOf(pool, e.sources) {
		fingerprints = append(fingerprints, fingerprintsOf(e.keysOf(source))...)
	}
	return fingerprints
}

func (e keyEdit) remove(fingerprint string) error {
	holds := func(entry string) bool { return slices.Contains(fingerprintsOf([]string{entry}), fingerprint) }
	found := false
	for _, source := range e.sources {
		selects := func(pool *mco.Pool) bool { return mco.Selects(pool.Spec.MachineConfigSelector, source.Labels) }
		for _, file := range lint.ParsedOrEmpty(source).Files() {
			if contents, _ := file.Contents(); strings.Contains(file.Path, "authorized_keys") && holds(string(contents)) {
				e.warnf("the key %s stays in the file %s of machineconfig/%s", fingerprint, file.Path, source.Name)
			}
		}
		switch role := source.Labels[ondisk.RoleKey]; {
		case !slices.ContainsFunc(e.keysOf(source), holds):
			continue
		case !slices.ContainsFunc(e.named, selects):
			e.warnf("the key %s stays in machineconfig/%s, which is for other pools", fingerprint, source.Name)
			continue
		case e.Pool(role) != nil && !slices.Contains(e.named, e.Pool(role)):
			return fmt.Errorf("the key %s comes from machineconfig/%s, so pool/%s would lose it too; add that pool to --pools", fingerprint, source.Name, role)
		}
		var kept []string
		for _, entry := range e.keysOf(source) {
			if entry = strings.Join(slices.DeleteFunc(strings.Split(entry, "\n"), holds), "\n"); strings.TrimSpace(entry) != "" {
				kept = append(kept, entry)
			}
		}
		e.edited[source.Name], found = kept, true
	}
	if !found {
		return fmt.Errorf("these pools do not have the key %s; %s lists their keys", fingerprint,
			e.Advice.MCO("show pool/{name} sshAuthorizedKeys", e.named[0].Name))
	}
	return nil
}

// add puts a key beside the installer's, in 99-ROLE-ssh, and makes that config if there is none.
func (e keyEdit) add(line string) error {
	fingerprint := fingerprintsOf([]string{line})[0]
	for _, role := range e.roles {
		if slices.Contains(e.fingerprintsIn(e.Pool(role)), fingerprint) {
			e.warnf("pool/%s has the key %s already", role, fingerprint)
			continue
		}
		name, err := e.nameFor(role, "ssh")
		if err != nil {
			return err
		}
		source := e.source(name)
		if source == nil && !e.HasConfig(name) {
			source = &mco.Config{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{ondisk.RoleKey: role}}}
			e.sources = append(e.sources, source)
		} else if source == nil || source.Labels[ondisk.RoleKey] != role {
			return fmt.Errorf("machineconfig/%s exists, and is not of role %s; give another --name", name, role)
		}
		e.edited[name] = append(e.keysOf(source), line)
	}
	return nil
}

func (e keyEdit) configs() (configs []Config, _ error) {
	if len(e.edited) == 0 {
		return nil, errors.New("these pools have those keys already, so there is nothing to print")
	}
	for _, pool := range e.Pools {
		changes := slices.ContainsFunc(mco.SourcesOf(pool, e.sources), func(c *mco.Config) bool { _, edited := e.edited[c.Name]; return edited })
		if changes && len(e.fingerprintsIn(pool)) == 0 {
			return nil, fmt.Errorf("pool/%s would have no key left, so nobody could reach a node whose kubelet is down; add the new key first", pool.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.edited)) {
		config, err := e.withKeys(e.source(name), e.edited[name])
		if err != nil {
			return nil, err
		}
		configs = append(configs, config)
	}
	return configs, nil
}

// withKeys is a source with other keys, and all else that it has.
func (e keyEdit) withKeys(source *mco.Config, keys []string) (Config, error) {
	subjects, err := subjectsOf(source)
	if err != nil {
		return Config{}, err
	} else if source.Generated() {
		return Config{}, fmt.Errorf("the operator writes machineconfig/%s, and would undo an edit to its keys", source.Name)
	}
	e.warnOfOwner(source)
	var d document
	d.Passwd.Users = []user{{"core", keys}}
	config, _, err := d.translate(source.Name, source.Labels)
	annotations := maps.Clone(source.Annotations)
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	if err != nil || (len(annotations) == 0 && !slices.ContainsFunc(subjects, func(subject string) bool { return subject != diff.SSHKeys })) {
		return config, err
	}
	whole := source.Object()
	whole.ObjectMeta = metav1.ObjectMeta{Name: source.Name, Labels: source.Labels, Annotations: annotations}
	if whole.Spec, err = json.Marshal(specWithKeys(mco.SpecOf[map[string]any](whole), keys)); err != nil {
		return Config{}, err
	}
	object, err := json.Marshal(whole)
	return Config{Name: source.Name, Object: object}, err
}

// specWithKeys edits the spec as it is written, so that its files keep their spelling and cause no reboot.
func specWithKeys(spec map[string]any, keys []string) map[string]any {
	child := func(parent map[string]any, key string) map[string]any {
		if _, isMap := parent[key].(map[string]any); !isMap {
			parent[key] = map[string]any{}
		}
		return parent[key].(map[string]any)
	}
	config := child(spec, "config")
	if header := child(config, "ignition"); header["version"] == nil {
		header["version"] = "3.2.0"
	}
	passwd := child(config, "passwd")
	users, _ := passwd["users"].([]any)
	for _, entry := range users {
		// Spec 2 may have user core several times.
		if core, _ := entry.(map[string]any); core["name"] == "core" {
			delete(core, "sshAuthorizedKeys")
			if len(keys) > 0 {
				core["sshAuthorizedKeys"], keys = keys, nil
			}
		}
	}
	if len(keys) > 0 {
		passwd["users"] = append(users, map[string]any{"name": "core", "sshAuthorizedKeys": keys})
	}
	return spec
}

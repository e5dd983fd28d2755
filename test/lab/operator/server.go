package operator

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"regexp"

	ignition "github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// The real server also translates down to older specs; this one does not.
var acceptsOurSpec = regexp.MustCompile(`application/vnd\.coreos\.ignition\+json; ?version=3\.[5-9]`)

// ConfigServer serves /config/POOL. A missing pool or config is a 500, not a 404.
func (o *Operator) ConfigServer() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /config/{pool}", func(w http.ResponseWriter, r *http.Request) {
		if !acceptsOurSpec.MatchString(r.Header.Get("Accept")) {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		body, err := o.firstBootConfig(r.PathValue("pool"))
		if err != nil {
			log.Printf("config server: %v", err)
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
	})
	return mux
}

// Served is the rendered config that a new machine of the pool gets.
func (o *Operator) Served(poolName string) (*mcfgv1.MachineConfig, error) {
	p, found := o.pools.Get(poolName)
	if !found {
		return nil, fmt.Errorf("could not fetch pool %s", poolName)
	}
	name := p.Status.Configuration.Name
	if p.Status.UpdatedMachineCount > 0 {
		name = p.Spec.Configuration.Name
	}
	config, found := o.configs.Get(name)
	if !found {
		return nil, fmt.Errorf("could not fetch config %q", name)
	}
	return config, nil
}

func (o *Operator) firstBootConfig(poolName string) ([]byte, error) {
	config, err := o.Served(poolName)
	if err != nil {
		return nil, err
	}
	served, _, err := ignition.ParseCompatibleVersion(config.Spec.Config.Raw)
	if err != nil {
		return nil, err
	}
	encapsulated := config.DeepCopy()
	encapsulated.Spec.Config.Raw = []byte(`{"ignition":{"version":"3.5.0"}}`)
	for path, content := range map[string]any{
		kube.FirstBootFile: config, kube.EncapsulatedFile: encapsulated,
		kube.InitialAnnotationsFile: map[string]string{kube.CurrentConfig: config.Name, kube.DesiredConfig: config.Name, kube.State: "Done"},
	} {
		data, err := json.Marshal(content)
		if err != nil {
			return nil, err
		}
		file := types.File{Node: types.Node{Path: path, Overwrite: new(true)}}
		file.Contents.Source, file.Mode = new(dataURL(data)), new(0o644)
		served.Storage.Files = append(served.Storage.Files, file)
	}
	return json.Marshal(served)
}

func dataURL(data []byte) string {
	return "data:text/plain;charset=utf-8;base64," + base64.StdEncoding.EncodeToString(data)
}

func (c Cluster) userData(name, poolName, spec string) *corev1.Secret {
	pointer := fmt.Appendf(nil, `{"ignition":{"config":{"merge":[{"source":"%s/config/%s"}]},`+
		`"security":{"tls":{"certificateAuthorities":[{"source":%q}]}},"version":%q}}`,
		c.ServerURL, poolName, dataURL(c.CA), spec)
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: kube.MachineNamespace},
		Data:       map[string][]byte{"disableTemplating": []byte("true\n"), "userData": pointer},
	}
}

// managedUserData gives every pool its POOL-user-data-managed.
func (o *Operator) managedUserData() func(context.Context) error {
	made := map[string]bool{}
	return o.eachPool(func(ctx context.Context, p *pool) error {
		if made[string(p.UID)] {
			return nil
		}
		secret := o.cluster.userData(p.Name+"-user-data-managed", p.Name, "3.5.0")
		secret.Labels = map[string]string{kube.Prefix + "managed-ca-bundle-derived-from-configmap": ""}
		secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: mcfgv1.GroupVersion.String(), Kind: "MachineConfigPool", Name: p.Name, UID: p.UID}}
		secrets := o.Core.CoreV1().Secrets(kube.MachineNamespace)
		_, err := secrets.Create(ctx, secret, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
		}
		made[string(p.UID)] = err == nil
		return err
	})
}

package generated

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	kjson "k8s.io/apimachinery/pkg/util/json"
	kubelet "k8s.io/kubelet/config/v1beta1"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/mco/lint"
)

// settings are a kubelet's, as written. They keep the fields that our Go type lacks, and gain none that only it has.
type settings map[string]any

func encode(value any) []byte {
	// All of these came from JSON.
	data, _ := json.Marshal(value)
	return data
}

// readSettings is empty for a file that does not parse.
func readSettings(text []byte) settings {
	read := map[string]any{}
	if data, err := yaml.YAMLToJSON(text); err != nil || kjson.Unmarshal(data, &read) != nil || read == nil {
		return settings{}
	}
	return read
}

// kubeletFields lists those of our Go type, in its order.
var kubeletFields = func() []string {
	names := []string{"kind", "apiVersion"}
	for field := range reflect.TypeFor[kubelet.KubeletConfiguration]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	return names
}()

// fieldSince gives the first release whose operator knows a field, for those that 4.12 does not.
var fieldSince = map[string]string{
	"topologyManagerPolicyOptions": "4.13",
	"containerRuntimeEndpoint":     "4.14", "enableSystemLogQuery": "4.14", "imageServiceEndpoint": "4.14", "maxParallelImagePulls": "4.14",
	"imageMaximumGCAge":      "4.16",
	"containerLogMaxWorkers": "4.17", "containerLogMonitorInterval": "4.17", "podLogsDir": "4.17",
	"failCgroupV1":     "4.18",
	"crashLoopBackOff": "4.19", "singleProcessOOMKill": "4.19",
	"imagePullCredentialsVerificationPolicy": "4.20", "mergeDefaultEvictionSettings": "4.20",
	"preloadedImagesVerificationAllowlist": "4.20", "userNamespaces": "4.20",
	"memoryReservationPolicy": "4.23", "tlsCurvePreferences": "4.23",
	"defaultPodSysctls": "5.1",
}

// knownSettings drops the fields that the release's operator drops.
func (p *predictor) knownSettings(spec mcfgv1.KubeletConfigSpec) (known settings, remarks []remark) {
	known = settings{}
	if spec.KubeletConfig == nil {
		return known, nil
	}
	written := readSettings(spec.KubeletConfig.Raw)
	for _, key := range slices.Sorted(maps.Keys(written)) {
		// The operator's decoder takes a name in any case.
		i := slices.IndexFunc(kubeletFields, func(name string) bool { return strings.EqualFold(name, key) })
		message := "the kubelet has no such setting, so the operator drops it without a word"
		switch {
		case i < 0:
			if similar := lint.MostSimilar(key, kubeletFields); similar != "" {
				message += "; did you mean " + similar + "?"
			}
		case fieldSince[kubeletFields[i]] != "" && p.before(fieldSince[kubeletFields[i]]):
			message = "this setting came with " + fieldSince[kubeletFields[i]] + ", so this release's operator drops it without a word"
		default:
			known[kubeletFields[i]] = written[key]
			continue
		}
		remarks = append(remarks, remark{"unknown-field", settingsField + "." + key, message})
	}
	return known, remarks
}

// ignoredValues finds the zeros that the merge takes for "not set".
func ignoredValues(field string, written, result settings) (remarks []remark) {
	isZero := func(value any) bool { return value == nil || value == "0s" || reflect.ValueOf(value).IsZero() }
	for _, key := range slices.Sorted(maps.Keys(written)) {
		if inner, isMap := written[key].(map[string]any); isMap {
			innerResult, _ := result[key].(map[string]any)
			remarks = append(remarks, ignoredValues(field+"."+key, inner, innerResult)...)
		} else if written[key] != nil && isZero(written[key]) && !isZero(result[key]) {
			message := fmt.Sprintf("the operator takes %s for not set, so it stays %s", encode(written[key]), encode(result[key]))
			remarks = append(remarks, remark{"ignored-value", field + "." + key, message})
		}
	}
	return remarks
}

// kubeletBase is the kubelet.conf that a pool has without any KubeletConfig.
type kubeletBase struct {
	settings settings
	typed    *kubelet.KubeletConfiguration
	// isJSON is the format before 4.17, which may be indented.
	isJSON, indented bool
	guess            string
}

func (p *predictor) kubeletBase(pool string) (kubeletBase, error) {
	ofFeatures := func(role string) []byte {
		if text := fileIn(p.Configs["98-"+role+"-generated-kubelet"], lint.KubeletPath); len(text) > 0 {
			return text
		}
		return fileIn(p.Configs["97-"+role+"-generated-kubelet"], lint.KubeletPath)
	}
	base := kubeletBase{typed: &kubelet.KubeletConfiguration{}, isJSON: p.before("4.17")}
	text := ofFeatures(pool)
	base.settings = readSettings(text)
	if len(text) == 0 {
		template, err := p.template("01-%s-kubelet", pool, lint.KubeletPath)
		if err != nil {
			return base, err
		}
		if text = ofFeatures(templateRole(pool)); len(text) > 0 {
			// Only the worker pool itself gets the latency profile.
			const field = "nodeStatusUpdateFrequency"
			base.settings = readSettings(text)
			base.settings[field] = cmp.Or(readSettings(template)[field], any("0s"))
		} else {
			base.settings = readSettings(template)
			base.guess = "the feature gates of the kubelet are not known without machineconfig/98-" + templateRole(pool) + "-generated-kubelet"
		}
	}
	base.indented = bytes.HasPrefix(text, []byte("{\n"))
	if base.isJSON {
		base.guess = "before 4.17 the operator also puts the API server's TLS profile into kubelet.conf"
	}
	if err := json.Unmarshal(encode(base.settings), base.typed); err != nil || len(base.settings) == 0 {
		return base, fmt.Errorf("the kubelet.conf that the operator starts from for pool/%s does not parse", pool)
	}
	return base, nil
}

// with writes only what has changed into the base.
func (b kubeletBase) with(merged *kubelet.KubeletConfiguration) (text []byte, result settings) {
	// All the documents are objects, so none of this fails.
	patch, _ := jsonpatch.CreateMergePatch(encode(b.typed), encode(merged))
	document, _ := jsonpatch.MergePatch(encode(b.settings), patch)
	result = readSettings(document)
	if !b.isJSON {
		text, _ = yaml.JSONToYAML(document)
		return text, result
	}
	var inOrder map[string]json.RawMessage
	_ = json.Unmarshal(encode(merged), &inOrder)
	var members [][]byte
	for _, name := range kubeletFields {
		if value, found := result[name]; found {
			if !reflect.DeepEqual(readSettings(fmt.Appendf(nil, `{"a":%s}`, inOrder[name]))["a"], value) {
				inOrder[name] = encode(value)
			}
			members = append(members, fmt.Appendf(nil, "%q:%s", name, inOrder[name]))
		}
	}
	text = fmt.Appendf(nil, "{%s}\n", bytes.Join(members, []byte(",")))
	if b.indented {
		var indented bytes.Buffer
		_ = json.Indent(&indented, text, "", "  ")
		text = indented.Bytes()
	}
	return text, result
}

package effects

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

var mergedFile = regexp.MustCompile(`^storage\.files\[(\d+)\]`)

// explainInvalidMerge is for sources that are valid one by one. It names the user's entry, since the merged config exists nowhere.
func explainInvalidMerge(p *poolPreview, merged *mco.Config, err error) {
	invalid, found := errors.AsType[*ignition.InvalidError](err)
	if !found {
		p.because("the merged config is not valid: %v", err)
		return
	}
	var config struct {
		Storage struct{ Files []struct{ Path string } }
	}
	_ = json.Unmarshal(merged.Spec.Config.Raw, &config)
	setters := map[string]diff.Ownership{}
	for _, owner := range diff.Outline(p.sources, p.renderer.rules) {
		setters[owner.Name] = owner
	}
	for _, problem := range invalid.Problems {
		match := mergedFile.FindStringSubmatch(problem.Field)
		if match == nil {
			p.because("%s: once merged with the pool's other configs, %s", culprits(p, p.isProposed, "spec.config"), problem)
			continue
		}
		index, _ := strconv.Atoi(match[1])
		path, message := config.Storage.Files[index].Path, problem.Message
		if strings.HasSuffix(problem.Field, ".overwrite") {
			message = "it has no contents.source, and the operator needs one; give a data URL there, or write the config in Butane, which has inline"
		}
		for _, source := range setters[path].Setters {
			if p.isProposed(source) || !slices.ContainsFunc(setters[path].Setters, p.isProposed) {
				p.because("%s: %s", p.where(source, "spec.config.storage.files["+path+"]"), message)
			}
		}
	}
}

var defaultRuntime = regexp.MustCompile(`(?m)^\s*default_runtime\s*=\s*["'](\w+)`)

// lacksRunc is the render controller's refusal of runc on RHEL 10, which has none.
func lacksRunc(p *poolPreview, merged *mco.Config) bool {
	pool := p.next.Pool(p.Name)
	stream := cmp.Or(pool.Spec.OSImageStream.Name, p.base.Status.OSImageStream.Name)
	if p.Streams != nil {
		stream = p.streamIn(p.next, pool)
	}
	if stream != "rhel-10" && stream != "centos-10" {
		return false
	}
	var last, runtime string
	for _, file := range lint.ParsedOrEmpty(merged).Files() {
		if !strings.HasPrefix(file.Path, "/etc/crio/crio.conf.d/") || file.Path < last {
			continue
		}
		contents, _ := file.Contents()
		if match := defaultRuntime.FindSubmatch(contents); match != nil {
			last, runtime = file.Path, string(match[1])
		}
	}
	if runtime == "runc" {
		p.because("%s makes runc the default runtime, which the OS stream %s lacks; use crun", last, stream)
	}
	return runtime == "runc"
}

// overridesStream is the render controller's refusal of two ways to choose the OS at once.
func overridesStream(p *poolPreview, merged *mco.Config) bool {
	both := p.next.Pool(p.Name).Spec.OSImageStream.Name != "" && merged.Annotations[ondisk.OSImageOverriddenKey] != ""
	if both {
		setsImage := func(c *mco.Config) bool { return !c.Generated() && c.Spec.OSImageURL != "" }
		p.because("%s: pool/%s has spec.osImageStream, and cannot have both; remove one", culprits(p, setsImage, "spec.osImageURL"), p.Name)
	}
	return both
}

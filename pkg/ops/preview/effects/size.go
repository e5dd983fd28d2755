package effects

import (
	"fmt"
	"sort"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// MaxDecodedSize is the most that the files of a change may decode to together, and so may those that a pool has.
const MaxDecodedSize = 16 << 20

// TooLarge reports whether the configs are over MaxDecodedSize.
func TooLarge(configs ...*mco.Config) bool { return ignition.Exceed(filesOf(configs), MaxDecodedSize) }

func checkSize(p proposal) error {
	var configs []*mco.Config
	for _, edit := range p.edits {
		if config := p.configs[edit.Ref()].Config; config != nil {
			configs = append(configs, config)
		}
	}
	if !TooLarge(configs...) {
		return nil
	}
	last := sort.Search(len(configs), func(i int) bool { return TooLarge(configs[:i+1]...) })
	return fmt.Errorf("%s: with its files, those of the change decode to over the limit of %d MiB together; a config is no way to ship large files",
		p.configs[configs[last].Name].edit.Place("spec.config.storage.files"), MaxDecodedSize>>20)
}

func isLarge(configs []*mco.Config) bool {
	const manyFiles = 5000
	files := filesOf(configs)
	return len(files) > manyFiles || ignition.Exceed(files, MaxDecodedSize/2)
}

func filesOf(configs []*mco.Config) (files []ignition.File) {
	for _, config := range configs {
		files = append(files, lint.ParsedOrEmpty(config).Files()...)
	}
	return files
}

package reset

import (
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func TestTheConfigThatAHostIsRevivedWith(t *testing.T) {
	copyOf := func(path, pool, letter string) ondisk.Copy {
		return ondisk.Copy{Path: path, Rendered: &ondisk.Rendered{Name: ondisk.RenderedName(pool, strings.Repeat(letter, 32)), Intact: true}}
	}
	type copies = []ondisk.Copy
	bad, firstBoot := copyOf(ondisk.CurrentConfigPath, "worker", "a"), copyOf(ondisk.FirstBootConfigPath, "worker", "b")
	installed, file, masters := copyOf(ondisk.HealthyConfigPath, "worker", "c"), copyOf("file", "worker", "d"), copyOf("file", "master", "e")
	for name, c := range map[string]struct {
		named         string
		held, brought copies
		want          string
	}{
		"never the first boot's":      {"", copies{bad, firstBoot}, nil, "not known which config"},
		"unless it is named":          {firstBoot.Name, copies{bad, firstBoot}, nil, "chose " + firstBoot.Name},
		"the one that install left":   {"", copies{bad, firstBoot, installed}, nil, "chose " + installed.Name},
		"a file comes before that":    {"", copies{bad, installed}, copies{file}, "chose " + file.Name},
		"the file of the node's pool": {"", copies{bad}, copies{masters, file}, "chose " + file.Name},
		"two files of its pool":       {"", copies{bad}, copies{file, installed}, "not known which config"},
		"a name that has no copy":     {file.Name, copies{bad}, nil, "no copy of"},
	} {
		chosen, err := chooseCopy(c.named, bad.Rendered, c.held, c.brought)
		got := fmt.Sprint(err)
		if err == nil {
			got = "chose " + chosen.Name
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

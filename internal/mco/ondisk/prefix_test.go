package ondisk

import (
	"fmt"
	"strings"
	"testing"
)

func TestCompleteName(t *testing.T) {
	name := func(pool, start string) string {
		return "rendered-" + pool + "-" + start + strings.Repeat("0", 32-len(start))
	}
	names := []string{name("worker", "aaaa1"), name("worker", "aaaa2"), name("worker", "bbbb"), name("infra", "bbbb"), name("master", "cccc"), "cccc-source"}
	for start, want := range map[string][]string{
		"aaaa1": {names[0]}, "bbbb": {names[3], names[2]}, "rendered-worker-b": {names[2]}, "cccc": {names[4]}, "cccc-source": {"cccc-source"},
		name("worker", "dddd"): {name("worker", "dddd")}, "ccc": nil, "dddd": nil, "rendered-master": {names[4]}, "": nil,
	} {
		if got, err := CompleteName(start, names); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%q: got %v, %v", start, got, err)
		}
	}
	if _, err := CompleteName("aaaa", names); !strings.Contains(fmt.Sprint(err), "could be "+names[0]+", "+names[1]) {
		t.Errorf("got %v", err)
	}
}

package ignition_test

import (
	"flag"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ignition"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

var seeds = flag.Int("seeds", 500, "how many seeds the tests of damaged configs try")

// damaged tries copies of a document with a few slips, and demands that some were still accepted.
func damaged(t *testing.T, document []byte, try func(raw []byte) (accepted bool)) {
	t.Helper()
	accepted := 0
	for seed := range *seeds {
		raw := fixtures.Damage(rand.New(rand.NewPCG(uint64(seed), 1)), document, 1+seed%3)
		func() {
			defer func() {
				if cause := recover(); cause != nil {
					t.Errorf("seed %d panicked: %v\n%s\n%s", seed, cause, raw, debug.Stack())
				}
			}()
			if try(raw) {
				accepted++
			}
		}()
	}
	if accepted < *seeds/10 {
		t.Errorf("only %d were accepted", accepted)
	}
}

func TestADamagedConfigIsRefusedOrCanBeMerged(t *testing.T) {
	for _, name := range []string{"config.json", "config-spec2.json"} {
		document, err := os.ReadFile(fixtures.Checkout("test", "fixtures", "inputs", name))
		if err != nil {
			t.Fatal(err)
		}
		whole, err := ignition.Parse(document)
		if err != nil {
			t.Fatal(err)
		}
		damaged(t, document, func(raw []byte) bool {
			config, err := ignition.Parse(raw)
			if err != nil {
				return false
			}
			config.Sections()
			ignition.FirstBootChanges(whole, config)
			if _, err := ignition.Merge([]*ignition.Config{whole, config},
				ignition.MergeOptions{Spec: "3.5.0", ResetCompression: len(raw)%2 == 0}); err != nil {
				t.Errorf("%s does not merge: %v", raw, err)
			}
			return true
		})
	}
}

func TestADamagedPointerIsRefusedOrCanBeEdited(t *testing.T) {
	const pointer = `{"ignition":{"version":"3.2.0","config":{"merge":[{"source":"data:,a"}],"append":[{"source":"https://a:22623/config/worker"}]},
		"security":{"tls":{"certificateAuthorities":[{"source":"data:,a","compression":""}]}}}}`
	damaged(t, []byte(pointer), func(raw []byte) bool {
		pointer, err := ignition.ParsePointer(raw)
		if err != nil {
			return false
		}
		pointer.Authorities()
		if edited, err := pointer.WithFragments([][]byte{[]byte("{}")}, func([]byte) bool { return true }); err == nil && edited.Pool() != pointer.Pool() {
			t.Errorf("%s lost its pool", raw)
		}
		edited, err := pointer.WithPool("a")
		return err == nil && edited.Pool() == "a"
	})
}

func TestAPointerWithKeysInCapitalsTakesNoFragment(t *testing.T) {
	pointer, err := ignition.ParsePointer([]byte(`{"ignition":{"version":"3.2.0","Config":{"append":[{"source":"https://a:22623/config/worker"}]}}}`))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := pointer.WithFragments([][]byte{[]byte("{}")}, nil); err == nil {
		t.Error("it took one")
	}
}

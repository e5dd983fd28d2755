package ondisk

import (
	"crypto/fips140"
	"os"
	"os/exec"
	"testing"
)

func TestANameIsHashedWhereOnlyFIPSAlgorithmsAreAllowed(t *testing.T) {
	// Go reads the setting as a program starts.
	if !fips140.Enforced() {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "GODEBUG=fips140=only")
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	hash, err := SpecHash([]byte(`{"config":{"ignition":{"version":"3.2.0"}},"kernelType":"default","kernelArguments":[],"extensions":[],
		"osImageURL":"","baseOSExtensionsContainerImage":"","fips":false}`))
	if hash != "a4f264e8843b3d07a8541cd8c85fb5b6" || err != nil {
		t.Errorf("got %q, %v", hash, err)
	}
}

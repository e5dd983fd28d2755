package snippet

import (
	"bytes"
	"errors"
	"testing"

	"github.com/oc-mco/oc-mco/test/golden"
)

// A rerun compares these bytes with a config that an earlier release made.
func TestTheConfigs(t *testing.T) {
	plain, plainErr := File("/etc/a", 0o644, []byte("a"), false)
	hashed, hashedErr := File("/etc/a", 0o600, nil, true)
	unit, unitErr := Unit("a.service", "", "[Unit]")
	dropin, dropinErr := Unit("a.service", "a.conf", "[Unit]")
	service, serviceErr := Service("a.service", "[Unit]", "/usr/local/bin/a", []byte("a"))
	if err := errors.Join(plainErr, hashedErr, unitErr, dropinErr, serviceErr); err != nil {
		t.Fatal(err)
	}
	golden.Assert(t, "configs", string(bytes.Join([][]byte{plain, hashed, unit, dropin, service, nil}, []byte("\n"))))
}

package reset

import (
	"context"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func TestAResetThatGivesUpSaysWhatBecomesOfTheUnits(t *testing.T) {
	kubelet := []string{ondisk.KubeletUnit}
	for _, c := range []struct{ said, want string }{
		{unitsLeft(kubelet, true, nil), "has enabled kubelet.service again"},
		{unitsLeft(kubelet, false, context.DeadlineExceeded), "may be disabled"},
		{unitsLeft(nil, true, nil), "may be disabled"},
	} {
		if !strings.Contains(c.said, c.want) || !strings.Contains(c.said, ondisk.GuardUnit) {
			t.Errorf("got %q, want %q and the guard", c.said, c.want)
		}
	}
}

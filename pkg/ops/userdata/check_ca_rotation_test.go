package userdata

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestCARotation(t *testing.T) {
	pooltest.Check(t, "ca-rotation",
		pooltest.Row("room", forSet("infra"), sized(11)),
		pooltest.Refused("no room", forSet("infra"), "CA rotation can add", sized(14)),
	)
}

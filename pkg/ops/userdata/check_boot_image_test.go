package userdata

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestBootImage(t *testing.T) {
	image := pooltest.Set("set-a", 1, pooltest.Provider("image: rhcos-418-94-2025"))
	pooltest.Check(t, "boot-image",
		pooltest.Row("the pointer's spec", including(ignitionOf("3.2.0", ""))),
		pooltest.Refused("newer, and the image is unknown", including(ignitionOf("3.5.0", "")), "only known to read Ignition spec 3.2.0"),
		pooltest.Row("newer, and the image reads it", including(ignitionOf("3.4.0", "")), image),
		pooltest.Refused("newer than the image", including(ignitionOf("3.5.0", "")), "4.18 reads Ignition specs up to 3.4", image),
	)
}

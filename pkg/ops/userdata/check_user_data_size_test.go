package userdata

import (
	"fmt"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestUserDataSize(t *testing.T) {
	// Checksums do not compress.
	noise := ""
	for i := range 600 {
		noise += ondisk.Checksum(fmt.Append(nil, i))
	}
	pooltest.Check(t, "user-data-size",
		pooltest.Row("small", forSet("infra"), sized(15)),
		pooltest.Refused("large", forSet("infra"), "and AWS takes 16384", sized(17)),
		pooltest.Refused("by a fragment", including(ignitionOf("3.2.0", `storage: {files: [{path: /etc/a, contents: {source: "data:,`+noise+`"}}]}`)),
			"AWS takes"),
		pooltest.Row("large, on vSphere", forSet("infra"), sized(17), pooltest.Set("set-a", 1, pooltest.Provider("kind: VSphereMachineProviderSpec"))),
	)
}

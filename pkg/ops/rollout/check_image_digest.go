package rollout

import (
	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

// imageDigestCheck is answered by Workload.Pin.
var imageDigestCheck = preflight.Register(preflight.Check[struct{}]{
	Name:     "image-digest",
	Question: "With --detach, is the digest of each image known? Whoever may push to the registry can move a tag.",
	Commands: preflight.Rollout,
})

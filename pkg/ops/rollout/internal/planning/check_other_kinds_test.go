package planning

import (
	"testing"
)

func TestOtherKinds(t *testing.T) {
	answer(t, "other-kinds", OtherKinds{"", "Kustomization"}, notAsked)
	answer(t, "other-kinds", OtherKinds{"Kustomization", "ConfigMap"}, "also hold: ConfigMap;")
}

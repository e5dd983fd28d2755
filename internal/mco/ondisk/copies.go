package ondisk

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Copy is a config that a node holds, or why it cannot be used.
type Copy struct {
	Path string
	*Rendered
	Problem error
}

// ParseCopy reads the config in a file.
func ParseCopy(path string, data []byte) Copy {
	config, err := ParseRendered(data)
	return Copy{path, config, err}
}

// CopyNamed prefers a copy that is intact.
func CopyNamed(copies []Copy, name string) (found Copy, err error) {
	for _, candidate := range slices.Backward(copies) {
		if candidate.Rendered != nil && candidate.Name == name && (candidate.Intact || found.Rendered == nil) {
			found = candidate
		}
	}
	if found.Rendered == nil {
		err = errors.New("there is no copy of " + name)
	}
	return found, err
}

var copyRoles = map[string]string{
	CurrentConfigPath:   "what the daemon last applied",
	HealthyConfigPath:   "healthy when the agent was installed",
	FirstBootConfigPath: "from the first boot",
}

func (c Copy) String() string {
	if c.Problem != nil {
		return fmt.Sprintf("%s cannot be used: %v", c.Path, c.Problem)
	}
	role := cmp.Or(copyRoles[c.Path], "from "+c.Path)
	if c.Origin.Release != "" {
		role += ", release " + c.Origin.Release
	}
	if !c.Intact {
		role += ", edited or damaged"
	}
	return c.Name + " (" + role + ")"
}

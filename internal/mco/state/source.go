package state

// Source is a MachineConfig that a rollout changes.
type Source struct {
	Name   string  `json:"name"`
	Before Version `json:"before,omitzero"`
	After  Version `json:"after,omitzero"`
}

// Version is the zero value where the object does not exist.
type Version struct {
	Digest string `json:"digest"`
	// Secret holds the object.
	Secret string `json:"secret"`
}

func (s Source) String() string {
	switch {
	case s.Before == Version{}:
		return "create " + s.Name
	case s.After == Version{}:
		return "delete " + s.Name
	}
	return "change " + s.Name
}

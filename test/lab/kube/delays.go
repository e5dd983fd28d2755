package kube

import "time"

// Scale is how many times shorter the stand-in's delays are than the operator's.
const Scale = 20

// The operator's delays, scaled.
const (
	// ControllerLag passes between a change and the controller's look at it.
	ControllerLag = 5 * time.Second / Scale
	// DrainPoll passes before each look of the daemon at its drain or uncordon.
	DrainPoll = 10 * time.Second / Scale
	// The daemon's back-off doubles from MinBackoff with each failure and each change of its Node.
	MinBackoff = time.Second / Scale
	MaxBackoff = time.Minute / Scale
	// StartUp passes before a new daemon validates the disk.
	StartUp = 10 * time.Second / Scale
	// Rebase is how long rpm-ostree takes to stage another image.
	Rebase = time.Minute / Scale
)

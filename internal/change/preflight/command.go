package preflight

import (
	"maps"
	"slices"
	"strings"
)

// Command is a set of the commands that change something. Join them with |.
type Command uint32

// Commands that make the same plan share a constant.
const (
	Reset Command = 1 << iota
	ResetHost
	Restore
	RestoreSource
	Repair
	Adopt
	Rollout
	RolloutControl
	PoolCreate
	UserData
	PoolPause
	PoolMembers
	Migrate
	Prune
	Protect
	Agent
	Try

	// Every is all of them.
	Every = ^Command(0)
)

var spellings = map[Command][]string{
	Reset:          {"reset"},
	ResetHost:      {"reset --host"},
	Restore:        {"restore-rendered"},
	RestoreSource:  {"restore"},
	Repair:         {"drift --repair", "drift --revert"},
	Adopt:          {"drift --adopt"},
	Rollout:        {"rollout start", "rollout restart", "rollout resume", "rollout undo"},
	RolloutControl: {"rollout pause", "rollout promote", "rollout skip", "rollout abort"},
	PoolCreate:     {"pool create"},
	UserData:       {"pool user-data"},
	PoolPause:      {"pool pause", "pool unpause"},
	PoolMembers:    {"pool add-node", "pool remove-node", "pool delete"},
	Migrate:        {"pool migrate"},
	Prune:          {"prune"},
	Protect:        {"protect"},
	Try:            {"try"},
	Agent:          {"agent install", "agent uninstall"},
}

// Spellings lists the commands as a user types them.
func (c Command) Spellings() (typed []string) {
	for _, one := range slices.Sorted(maps.Keys(spellings)) {
		if c&one != 0 {
			typed = append(typed, spellings[one]...)
		}
	}
	return typed
}

// CommandsOf is the set that a command line such as "drift" or "pool pause" can run, whatever its flags.
func CommandsOf(path string) (set Command) {
	for one, typed := range spellings {
		if slices.ContainsFunc(typed, func(text string) bool { return text == path || strings.HasPrefix(text, path+" --") }) {
			set |= one
		}
	}
	return set
}

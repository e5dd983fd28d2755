package mco

import (
	"errors"
	"strings"
)

// Alike gathers the nodes of which the same is said.
type Alike struct {
	texts []string
	nodes map[string][]string
}

// stand is for a node's name in a text.
const stand = "\x00"

// Add notes what is said of a node.
func (a *Alike) Add(node, text string) {
	text = Renamed(strings.TrimPrefix(text, node+": "), node, stand)
	if a.nodes == nil {
		a.nodes = map[string][]string{}
	}
	if a.nodes[text] == nil {
		a.texts = append(a.texts, text)
	}
	a.nodes[text] = append(a.nodes[text], node)
}

// Lines has each text once, after the names of its nodes.
func (a *Alike) Lines() (lines []string) {
	for _, text := range a.texts {
		nodes, name := a.nodes[text], "NODE"
		if len(nodes) == 1 {
			name = nodes[0]
		}
		lines = append(lines, ListNames(nodes)+": "+strings.ReplaceAll(text, stand, name))
	}
	return lines
}

// Err is the Lines as one error, or nil if nothing was said.
func (a *Alike) Err() error {
	if len(a.texts) == 0 {
		return nil
	}
	return errors.New(strings.Join(a.Lines(), "\n"))
}

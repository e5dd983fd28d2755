package await

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// Verdict is what one look at a node found. The zero value says that the node is done.
type Verdict struct {
	// Waiting says what the node has yet to do. It is reported when it changes, unless Quiet is set.
	Waiting string
	Quiet   bool
	// Failed says why the node will not get there. The wait goes on for the other nodes.
	Failed error
}

// Done waits until judge has no node waiting in one look, and returns the nodes that are done.
// Every look judges every node. An error from judge ends the wait at once.
// The error that Done returns holds each node's failure and, if ctx has ended, what each node was still waiting for.
// report may be nil.
func Done(ctx context.Context, c *cluster.Cluster, names []string, report func(node, waiting string), judge func(mco.Node) (Verdict, error)) ([]string, error) {
	verdicts, reported := map[string]Verdict{}, map[string]string{}
	err := c.UntilNodes(ctx, names, func(nodes []mco.Node) (bool, error) {
		finished := true
		for _, node := range nodes {
			verdict, err := judge(node)
			if err != nil {
				return false, err
			}
			verdicts[node.Name] = verdict
			if verdict.Waiting == "" {
				continue
			}
			finished = false
			if report != nil && !verdict.Quiet && verdict.Waiting != reported[node.Name] {
				reported[node.Name] = verdict.Waiting
				report(node.Name, verdict.Waiting)
			}
		}
		return finished, nil
	})
	done := []string{}
	var failures []error
	for _, name := range names {
		if verdict, judged := verdicts[name]; verdict.Failed != nil {
			failures = append(failures, verdict.Failed)
		} else if judged && verdict.Waiting == "" {
			done = append(done, name)
		}
	}
	// The plan says why ctx has ended.
	if late := stillWaiting(names, verdicts); err != nil && ctx.Err() != nil && late != nil {
		err = late
	}
	return done, errors.Join(append(failures, err)...)
}

// stillWaiting names together the nodes that wait for the same.
func stillWaiting(names []string, verdicts map[string]Verdict) error {
	var reasons []string
	nodes := map[string][]string{}
	for _, name := range names {
		reason := verdicts[name].Waiting
		if reason != "" && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
		nodes[reason] = append(nodes[reason], name)
	}
	var late []error
	for _, reason := range reasons {
		late = append(late, fmt.Errorf("still waiting for %s: %s", mco.ListNames(nodes[reason]), reason))
	}
	return errors.Join(late...)
}

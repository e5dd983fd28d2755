package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// probeName is for objects that only a dry run names.
const probeName = FieldManager + "-preflight"

// AsAccount is the cluster as a ServiceAccount of our namespace reaches it.
func (c *Cluster) AsAccount(name string) (*Cluster, error) {
	config := rest.CopyConfig(c.REST)
	// The server adds the groups of a ServiceAccount.
	config.Impersonate = rest.ImpersonationConfig{UserName: "system:serviceaccount:" + OwnNamespace + ":" + name}
	handle, err := Connect(config)
	if err != nil {
		return nil, err
	}
	handle.cluster.Advice = c.Advice
	return handle.cluster, nil
}

// ProbeNode has the server admit a cordon and an annotation, and store neither.
func (c *Cluster) ProbeNode(ctx context.Context, name string) error {
	node, err := c.Node(ctx, name)
	if err == nil {
		err = c.DryRunWriter().Patch(ctx, Nodes, node, Fields{
			"metadata": Fields{"annotations": Fields{FieldManager + "/preflight": ""}},
			"spec":     Fields{"unschedulable": true},
		})
	}
	return probed("a change of node/"+name, err)
}

// ProbeHealthCheck has the server admit an annotation of a MachineHealthCheck, if there is one.
func (c *Cluster) ProbeHealthCheck(ctx context.Context) error {
	checks, err := List[metav1.PartialObjectMetadata](ctx, c, MachineHealthChecks, MachineNamespace)
	if len(checks) > 0 {
		err = c.DryRunWriter().Patch(ctx, MachineHealthChecks, checks[0], Fields{"metadata": Fields{"annotations": Fields{FieldManager + "/preflight": ""}}})
	}
	return probed("the pause of a MachineHealthCheck", err)
}

// ProbeEviction names no real pod. Admission comes before the server looks for it, and some webhooks act on a dry run.
func (c *Cluster) ProbeEviction(ctx context.Context) error {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: probeName}}
	err := c.Core.CoreV1().RESTClient().Post().Namespace(eviction.Namespace).Resource(Pods.Resource).Name(eviction.Name).
		SubResource("eviction").Param("dryRun", metav1.DryRunAll).Body(eviction).Do(ctx).Error()
	return probed("an eviction", err)
}

// ProbeDaemonRestart has the server admit the deletion of a node's daemon pod.
func (c *Cluster) ProbeDaemonRestart(ctx context.Context, node string) error {
	pod, err := c.DaemonPod(ctx, node)
	if errors.Is(err, ErrNoDaemon) {
		return nil
	} else if err == nil {
		err = c.DryRunWriter().Delete(ctx, Pods, pod)
	}
	return probed("a restart of the daemon on "+node, err)
}

// ProbeOwn has the server admit an empty object in our namespace or, if there is none, the namespace.
func (c *Cluster) ProbeOwn(ctx context.Context, kind Kind) error {
	err := c.createEmpty(ctx, kind, OwnNamespace)
	if apierrors.IsNotFound(err) {
		_, err = c.Core.CoreV1().Namespaces().Create(ctx, NewNamespace(OwnNamespace), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	}
	return probed(kind.Resource+" in namespace "+OwnNamespace, err)
}

// ProbeConfig has the server admit a MachineConfig that no pool would select.
func (c *Cluster) ProbeConfig(ctx context.Context) error {
	return probed("a MachineConfig", c.createEmpty(ctx, Configs, ""))
}

func (c *Cluster) createEmpty(ctx context.Context, kind Kind, namespace string) error {
	document, err := json.Marshal(metav1.PartialObjectMetadata{TypeMeta: kind.TypeMeta(), ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: probeName}})
	if err != nil {
		return err
	}
	return c.DryRunWriter().Create(ctx, kind, document)
}

// probed takes it for admitted if the server got as far as looking for the object.
func probed(what string, err error) error {
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) {
		return nil
	}
	return fmt.Errorf("the server would refuse %s: %w", what, err)
}

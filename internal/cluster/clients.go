package cluster

import (
	"cmp"
	"net/http"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	appsv1 "k8s.io/client-go/kubernetes/typed/apps/v1"
	authenticationv1 "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	batchv1 "k8s.io/client-go/kubernetes/typed/batch/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	policyv1 "k8s.io/client-go/kubernetes/typed/policy/v1"
	policyv1beta1 "k8s.io/client-go/kubernetes/typed/policy/v1beta1"
	rbacv1 "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/rest"
)

// Clients are the typed clients of the API groups that we use. Those of all the others, in kubernetes.Clientset, would add 5 MB to the plugin.
type Clients struct {
	apps           appsv1.AppsV1Interface
	authentication authenticationv1.AuthenticationV1Interface
	authorization  authorizationv1.AuthorizationV1Interface
	batch          batchv1.BatchV1Interface
	coordination   coordinationv1.CoordinationV1Interface
	core           corev1.CoreV1Interface
	policy         policyv1.PolicyV1Interface
	oldPolicy      policyv1beta1.PolicyV1beta1Interface
	rbac           rbacv1.RbacV1Interface
	discovery      discovery.DiscoveryInterfaces
}

// forDrain is what kubectl's drain asks for. It calls only groups that Clients has, whose methods hide those of the deeper otherGroups.
type forDrain struct {
	*Clients
	otherGroups
}

type otherGroups struct{ kubernetes.Interface }

func newClients(config *rest.Config, client *http.Client) (*Clients, error) {
	c := &Clients{}
	var errs [10]error
	c.apps, errs[0] = appsv1.NewForConfigAndClient(config, client)
	c.authentication, errs[1] = authenticationv1.NewForConfigAndClient(config, client)
	c.authorization, errs[2] = authorizationv1.NewForConfigAndClient(config, client)
	c.batch, errs[3] = batchv1.NewForConfigAndClient(config, client)
	c.coordination, errs[4] = coordinationv1.NewForConfigAndClient(config, client)
	c.core, errs[5] = corev1.NewForConfigAndClient(config, client)
	c.policy, errs[6] = policyv1.NewForConfigAndClient(config, client)
	c.rbac, errs[7] = rbacv1.NewForConfigAndClient(config, client)
	c.oldPolicy, errs[8] = policyv1beta1.NewForConfigAndClient(config, client)
	c.discovery, errs[9] = discovery.NewDiscoveryClientForConfigAndClient(config, client)
	return c, cmp.Or(errs[:]...)
}

// AppsV1 is as in kubernetes.Interface.
func (c *Clients) AppsV1() appsv1.AppsV1Interface { return c.apps }

// AuthenticationV1 is as in kubernetes.Interface.
func (c *Clients) AuthenticationV1() authenticationv1.AuthenticationV1Interface {
	return c.authentication
}

// AuthorizationV1 is as in kubernetes.Interface.
func (c *Clients) AuthorizationV1() authorizationv1.AuthorizationV1Interface { return c.authorization }

// BatchV1 is as in kubernetes.Interface.
func (c *Clients) BatchV1() batchv1.BatchV1Interface { return c.batch }

// CoordinationV1 is as in kubernetes.Interface.
func (c *Clients) CoordinationV1() coordinationv1.CoordinationV1Interface { return c.coordination }

// CoreV1 is as in kubernetes.Interface.
func (c *Clients) CoreV1() corev1.CoreV1Interface { return c.core }

// PolicyV1 is as in kubernetes.Interface.
func (c *Clients) PolicyV1() policyv1.PolicyV1Interface { return c.policy }

// PolicyV1beta1 is for a drain on a server that has no newer evictions.
func (c *Clients) PolicyV1beta1() policyv1beta1.PolicyV1beta1Interface { return c.oldPolicy }

// RbacV1 is as in kubernetes.Interface.
func (c *Clients) RbacV1() rbacv1.RbacV1Interface { return c.rbac }

// Discovery is as in kubernetes.Interface.
func (c *Clients) Discovery() discovery.DiscoveryInterfaces { return c.discovery }

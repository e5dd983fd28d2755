package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// trustLasts is how long the verdict on our namespace serves further requests.
const trustLasts = 10 * time.Second

// guard lets a request into our namespace only if that is trusted. It sits under every client, so no caller can forget it.
type guard struct {
	next    http.RoundTripper
	cluster *Cluster
	trusted atomic.Pointer[time.Time]
}

func (g *guard) WrappedRoundTripper() http.RoundTripper { return g.next }

func (g *guard) RoundTrip(request *http.Request) (*http.Response, error) {
	_, resource, inside := strings.Cut(request.URL.Path, "/namespaces/"+OwnNamespace+"/")
	vets := resource == RoleBindings.Resource && request.Method == http.MethodGet
	if since := g.trusted.Load(); inside && !vets && (since == nil || time.Since(*since) > trustLasts) {
		// While there is no namespace nothing is sent, since anyone might make it in that moment.
		if err := g.cluster.VetOwnNamespace(request.Context()); err != nil {
			if request.Body != nil {
				_ = request.Body.Close()
			}
			return nil, stopped{err}
		}
	}
	return g.next.RoundTrip(request)
}

// stopped is why the guard did not send a request.
type stopped struct{ error }

func (s stopped) Unwrap() error { return s.error }

// withoutURL drops what net/http says of a request that was never sent.
func withoutURL(err error) error {
	if cause, unsent := errors.AsType[stopped](err); unsent {
		return cause.error
	}
	return err
}

// VetPermissions are what any use of our namespace needs.
var VetPermissions = append(Namespaces.Permissions("", "get"), RoleBindings.Permissions(OwnNamespace, "list")...)

// VetOwnNamespace fails with a DistrustError if others than cluster administrators control our namespace,
// and with NotFound if there is none. Offline files are taken as they are.
func (c *Cluster) VetOwnNamespace(ctx context.Context) error {
	if c.Offline() {
		return nil
	}
	began := time.Now()
	namespace, err := c.Core.CoreV1().Namespaces().Get(ctx, OwnNamespace, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("finding out who controls namespace %s: %w", OwnNamespace, err)
	}
	bindings, err := c.Core.RbacV1().RoleBindings(OwnNamespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		// The namespace alone may tell, and in a stranger's project our roles give no right to list.
		bindings.Items = nil
	}
	if distrusted := distrust(c.Advice, namespace, bindings.Items); distrusted != nil {
		c.guard.trusted.Store(nil)
		return distrusted
	} else if apierrors.IsForbidden(err) {
		return fmt.Errorf("namespace %s needs a RoleBinding of its Role %s or %s for you, besides the ClusterRole: %w", OwnNamespace, LookRole, ChangeRole, err)
	} else if err != nil {
		return fmt.Errorf("finding out who controls namespace %s: %w", OwnNamespace, err)
	}
	c.guard.trusted.Store(&began)
	return nil
}

// EnsureOwnNamespace makes our namespace if there is none. It may lose a race for the name, which the next request finds out.
func (c *Cluster) EnsureOwnNamespace(ctx context.Context) error {
	if err := c.VetOwnNamespace(ctx); !apierrors.IsNotFound(err) {
		return err
	}
	_, err := c.Core.CoreV1().Namespaces().Create(ctx, NewNamespace(OwnNamespace), metav1.CreateOptions{FieldManager: FieldManager})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

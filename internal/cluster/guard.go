package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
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

// The names of the shipped roles that have a part in our namespace.
const (
	LookRole   = "oc-mco-look"
	ChangeRole = "oc-mco-change"
)

// Annotations of a Namespace. The admin of a project can change none of them.
const (
	// requesterKey is on each project that a user has requested.
	requesterKey = "openshift.io/requester"
	// NodeSelectorKey is "" on a namespace that we made.
	NodeSelectorKey = "openshift.io/node-selector"
	// vouchedKey lists the RoleBindings that a cluster administrator has accepted.
	vouchedKey = "oc-mco/trusted-rolebindings"
)

// StandingBindings are the ClusterRoleBindings that the first release left in place for its unattended runs.
var StandingBindings = []string{
	"oc-mco-change-for-oc-mco-rollout", "oc-mco-node-access-for-oc-mco-rollout",
	"oc-mco-change-for-oc-mco-reset", "oc-mco-node-access-for-oc-mco-reset",
}

// DistrustError says that others than cluster administrators control our namespace, so nothing in it is read or written.
type DistrustError struct{ why, remedy string }

func (e *DistrustError) Error() string {
	return "namespace " + OwnNamespace + " is not trusted, because " + e.why + ". " + e.remedy
}

// MadeByUs reports whether a namespace is as NewNamespace makes it.
func MadeByUs(namespace metav1.Object) bool {
	selector, set := namespace.GetAnnotations()[NodeSelectorKey]
	return set && selector == ""
}

// distrust is nil if only cluster administrators, and those whom they gave our roles, have a say in the namespace.
func distrust(client advice.Client, namespace metav1.Object, bindings []rbacv1.RoleBinding) error {
	startAfresh := fmt.Sprintf("Its records may be forged and its Secrets read. See what it holds with %s. Once that may go, run %s. "+
		"If you use the plugin's roles, apply and bind them again afterwards",
		client.Kube("get all,rolebindings -n {name}", OwnNamespace),
		client.Kube("delete clusterrolebindings --ignore-not-found {name...}", StandingBindings...).Then(client.Kube("delete namespace {name}", OwnNamespace)))
	if requester, requested := namespace.GetAnnotations()[requesterKey]; requested {
		return &DistrustError{fmt.Sprintf("it is a project that user %.80q requested", requester), startAfresh}
	}
	vouched := strings.FieldsFunc(namespace.GetAnnotations()[vouchedKey], func(r rune) bool { return r == ',' || r == ' ' })
	var foreign, grants []string
	for _, binding := range bindings {
		if slices.Contains(vouched, binding.Name) || isDefault(binding) || (MadeByUs(namespace) && staysAmongUs(binding)) {
			continue
		}
		foreign = append(foreign, binding.Name)
		grants = append(grants, describeBinding(binding))
	}
	if len(foreign) == 0 {
		return nil
	}
	vouch := client.Kube("annotate --overwrite namespace {name} {label}={text}", OwnNamespace, vouchedKey, strings.Join(slices.Concat(vouched, foreign), ","))
	remedy := fmt.Sprintf("If those are all cluster administrators, say so with %s. ", vouch)
	if MadeByUs(namespace) {
		revoke := client.Kube("delete rolebindings -n {name} {text...}", append([]string{OwnNamespace}, foreign...)...)
		remedy += fmt.Sprintf("Otherwise take their rights away with %s", revoke)
	} else {
		remedy += startAfresh
	}
	return &DistrustError{mco.ListNames(grants), remedy}
}

// defaultGrants has the role and the subject of the three RoleBindings that OpenShift puts in every namespace.
var defaultGrants = map[string]rbacv1.Subject{
	"system:image-puller":  {Kind: rbacv1.GroupKind, Name: ownAccounts},
	"system:image-builder": {Kind: rbacv1.ServiceAccountKind, Name: "builder"},
	"system:deployer":      {Kind: rbacv1.ServiceAccountKind, Name: "deployer"},
}

const ownAccounts = "system:serviceaccounts:" + OwnNamespace

func isDefault(binding rbacv1.RoleBinding) bool {
	usual, known := defaultGrants[binding.RoleRef.Name]
	return known && binding.RoleRef.Kind == ClusterRoles.Name && !slices.ContainsFunc(binding.Subjects, func(subject rbacv1.Subject) bool {
		return subject.Kind != usual.Kind || subject.Name != usual.Name || isOutsider(subject)
	})
}

// staysAmongUs is true of a binding of our own roles, and of one that lets nobody in from outside,
// such as OpenShift Pipelines puts in every namespace. Whoever made the namespace could forge either.
func staysAmongUs(binding rbacv1.RoleBinding) bool {
	ownRole := binding.RoleRef.Kind == Roles.Name && (binding.RoleRef.Name == LookRole || binding.RoleRef.Name == ChangeRole)
	return ownRole || !slices.ContainsFunc(binding.Subjects, isOutsider)
}

func isOutsider(subject rbacv1.Subject) bool {
	if subject.Kind == rbacv1.ServiceAccountKind {
		return subject.Namespace != "" && subject.Namespace != OwnNamespace
	}
	return subject.Kind != rbacv1.GroupKind || subject.Name != ownAccounts
}

func describeBinding(binding rbacv1.RoleBinding) string {
	var subjects []string
	for _, subject := range binding.Subjects {
		name := strings.TrimPrefix(subject.Namespace+"/"+subject.Name, "/")
		subjects = append(subjects, fmt.Sprintf("%s %.80q", strings.ToLower(subject.Kind), name))
	}
	return fmt.Sprintf("rolebinding %.80q gives role %.80q to %s", binding.Name, binding.RoleRef.Name, cmp.Or(mco.ListNames(subjects), "nobody"))
}

package cluster_test

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestWhichRequestsAreRepeated(t *testing.T) {
	busy, expired := apierrors.NewServiceUnavailable("busy"), apierrors.NewUnauthorized("expired")
	for name, test := range map[string]struct {
		verb     string
		err      error
		lasts    time.Duration
		succeeds bool
		says     string
	}{
		"a patch through a hiccup":             {"patch", busy, time.Second, true, ""},
		"a patch whose answer is lost":         {"patch", io.ErrUnexpectedEOF, time.Second, true, ""},
		"a patch in a long outage":             {"patch", busy, time.Minute, false, ""},
		"a patch that is forbidden":            {"patch", errForbidden, time.Second, false, ""},
		"a creation that may have happened":    {"create", busy, time.Second, false, ""},
		"a creation that never reached it":     {"create", errNoRoute, time.Second, true, ""},
		"a creation that was turned away":      {"create", apierrors.NewTooManyRequests("wait", 0), time.Second, true, ""},
		"a token that is renewed in time":      {"create", expired, 4 * time.Minute, true, "log in again"},
		"a token that is not renewed for long": {"create", expired, 6 * time.Minute, false, "log in again"},
	} {
		synctest.Test(t, func(t *testing.T) {
			server, said := clustertest.New(t, clustertest.Node("a", "worker", "r")), ""
			server.Cluster.OnTrouble(func(text string) { said += text })
			node, err := server.Cluster.Node(t.Context(), "a")
			if err != nil {
				t.Fatal(err)
			}
			began := time.Now()
			server.Intercept(func(clustertest.Request) error {
				if time.Since(began) < test.lasts {
					return test.err
				}
				return nil
			})
			if test.verb == "patch" {
				err = server.Cluster.Writer().Annotate(t.Context(), node, cluster.Fields{"a": "b"})
			} else {
				err = server.Cluster.Writer().Create(t.Context(), cluster.Nodes, json.RawMessage(`{"apiVersion":"v1","kind":"Node","metadata":{"name":"b"}}`))
			}
			if (err == nil) != test.succeeds || (len(server.Writes()) == 1) != test.succeeds || !strings.Contains(said, test.says) {
				t.Errorf("%s: got %v, the writes %v and the report %q", name, err, server.Writes(), said)
			}
		})
	}
}

func TestNoRequestEntersANamespaceThatAUserRequested(t *testing.T) {
	server := clustertest.New(t, "apiVersion: v1\nkind: Namespace\nmetadata: {name: oc-mco, annotations: {openshift.io/requester: eve}}")
	server.Intercept(func(r clustertest.Request) error {
		if r.Resource == cluster.ConfigMaps.Resource {
			t.Errorf("it sent a %s", r.Verb)
		}
		return nil
	})
	_, err := server.Cluster.Records(t.Context())
	if _, distrusted := errors.AsType[*cluster.DistrustError](err); !distrusted {
		t.Errorf("got %v", err)
	}
}

package node

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// inspectThrough reads a Ready node through a server that has its daemon's pod, and no WebSocket.
func inspectThrough(t *testing.T, exec http.HandlerFunc) error {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.HasSuffix(r.URL.Path, "/exec"):
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"kind":"PodList","apiVersion":"v1","items":[{"metadata":{"name":"daemon","namespace":%q},
				"status":{"containerStatuses":[{"name":%q,"state":{"running":{}}}]}}]}`, cluster.OperatorNamespace, cluster.DaemonName)
		case r.Method == http.MethodGet:
			w.WriteHeader(http.StatusInternalServerError)
		default:
			exec(w, r)
		}
	}))
	defer server.Close()
	handle, err := cluster.Connect(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	access, err := NewAccess(cluster.Of(handle), Options{Via: Daemon}, "test", func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	ready := corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}
	_, err = access.Inspect(t.Context(), mco.Node{Node: &corev1.Node{Status: ready}}, Query{System: true})
	if !errors.Is(err, ErrUnreachable) {
		t.Fatalf("got %v", err)
	}
	return err
}

func TestAStepTriesAgainIfTheKubeletAnsweredAndWasCutOff(t *testing.T) {
	err := inspectThrough(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(httpstream.HeaderProtocolVersion, "v4.channel.k8s.io")
		refuse := func(httpstream.Stream, <-chan struct{}) error { return errors.New("no stream is set up") }
		if connection := spdy.NewResponseUpgrader().UpgradeResponse(w, r, refuse); connection != nil {
			<-connection.CloseChan()
		}
	})
	if !retry.Transient(err) {
		t.Errorf("a step would give up on: %v", err)
	}
}

func TestAStepGivesUpOnAKubeletThatDoesNotAnswer(t *testing.T) {
	err := inspectThrough(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "error dialing backend", http.StatusInternalServerError)
	})
	if retry.Transient(err) {
		t.Errorf("a step would wait for: %v", err)
	}
}

func TestOnlyAnAttemptThatIsSlowToConnectEndsTheRepeats(t *testing.T) {
	type attempt struct {
		takes time.Duration
		err   error
	}
	refused := brokenStream{error: errors.New("refused")}
	for name, c := range map[string]struct {
		attempts []attempt
		want     error
	}{
		"a slow cut, then a quick refusal": {[]attempt{{30 * time.Second, errCutShort}, {0, refused}, {0, nil}}, nil},
		"a slow refusal":                   {[]attempt{{30 * time.Second, refused}, {0, nil}}, refused},
	} {
		synctest.Test(t, func(t *testing.T) {
			got := retryBrokenStream(t.Context(), func() error {
				next := c.attempts[0]
				c.attempts = c.attempts[1:]
				<-time.After(next.takes)
				return next.err
			})
			if !errors.Is(got, c.want) {
				t.Errorf("%s: got %v, want %v", name, got, c.want)
			}
		})
	}
}

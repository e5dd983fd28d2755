package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

const (
	// hiccup is how long a request is repeated. A longer outage is for the step that sent it to wait out.
	hiccup = 3 * time.Second
	// patience is how long a request goes unanswered before the user is told.
	patience = 10 * time.Second
	// loginGrace allows for a new login, and for OpenShift's OAuth server, which refuses every token while it restarts.
	loginGrace = 5 * time.Minute
)

// persistent repeats a request through the brief failures of a busy server or a poor link.
type persistent struct {
	next   http.RoundTripper
	report func(string)
	// accepted is set once the server has taken our credentials, and refused holds since when it has not.
	accepted atomic.Bool
	refused  atomic.Pointer[time.Time]
	// stalled is set from when the user is told of a wait until an answer comes.
	stalled atomic.Bool
	clock   serverClock
}

func (p *persistent) WrappedRoundTripper() http.RoundTripper { return p.next }

func (p *persistent) RoundTrip(request *http.Request) (*http.Response, error) {
	for began, delay := time.Now(), 50*time.Millisecond; ; delay = min(2*delay, time.Second) {
		response, err := p.send(request)
		again := p.awaitsLogin(response) || (time.Since(began) < hiccup && p.mayPass(request, response, err))
		if !again || (request.Body != nil && request.GetBody == nil) {
			return response, err
		} else if err == nil {
			_ = response.Body.Close()
		}
		select {
		case <-time.After(delay):
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
		if request = request.Clone(request.Context()); request.Body != nil {
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

func (p *persistent) send(request *http.Request) (*http.Response, error) {
	notice := time.AfterFunc(patience, func() {
		if !p.stalled.Swap(true) {
			p.report(fmt.Sprintf("%s has not answered for %s; still waiting", request.URL.Host, patience))
		}
	})
	sent := time.Now()
	response, err := p.next.RoundTrip(request)
	if notice.Stop(); err == nil {
		p.stalled.Store(false)
		p.clock.observe(response, sent, time.Now())
	}
	return response, err
}

func (p *persistent) awaitsLogin(response *http.Response) bool {
	switch {
	case response == nil || response.StatusCode >= http.StatusInternalServerError:
		return false
	case response.StatusCode != http.StatusUnauthorized:
		p.accepted.Store(true)
		p.refused.Store(nil)
		return false
	case !p.accepted.Load():
		return false
	}
	since := new(time.Now())
	if p.refused.CompareAndSwap(nil, since) {
		p.report(fmt.Sprintf("the server no longer takes your credentials; log in again within %s, and this carries on", loginGrace))
	}
	return time.Since(*cmp.Or(p.refused.Load(), since)) < loginGrace
}

// mayPass leaves out a creation that may have happened. Our other writes have a precondition, or are the same twice.
func (p *persistent) mayPass(request *http.Request, response *http.Response, err error) bool {
	creates := request.Method == http.MethodPost && !strings.Contains(request.URL.Path, "/selfsubject") && !request.URL.Query().Has("dryRun")
	switch network, failed := errors.AsType[*net.OpError](err); {
	case failed && network.Op == "dial":
		return p.accepted.Load()
	case err != nil:
		return !creates && Transient(err)
	case response.StatusCode == http.StatusTooManyRequests:
		// client-go waits as long as the server asks, and for an eviction this is a budget's answer.
		return response.Header.Get("Retry-After") == "" && !strings.HasSuffix(request.URL.Path, "/eviction")
	}
	return !creates && response.StatusCode >= http.StatusInternalServerError && response.Header.Get("Retry-After") == ""
}

// Transient reports whether doing the same again, from a fresh read, may succeed.
func Transient(err error) bool {
	if err == nil {
		return false
	}
	var network *net.OpError
	return apierrors.IsConflict(err) || apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err) ||
		apierrors.IsServiceUnavailable(err) || apierrors.IsServerTimeout(err) || apierrors.IsTimeout(err) ||
		errors.As(err, &network) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || brokeOff(err)
}

// brokeOff goes by the text of the first cause, since net/http does not export these.
func brokeOff(err error) bool {
	if joined, several := err.(interface{ Unwrap() []error }); several {
		return slices.ContainsFunc(joined.Unwrap(), brokeOff)
	} else if cause := errors.Unwrap(err); cause != nil {
		return brokeOff(cause)
	}
	return slices.ContainsFunc([]string{"stream error: ", "http2: client connection", "http2: server sent GOAWAY", "http: server closed idle connection", "net/http: TLS handshake timeout"},
		func(start string) bool { return strings.HasPrefix(err.Error(), start) })
}

// Briefly tries a few times, for work that has no step to wait for it.
func Briefly(ctx context.Context, do func() error) error {
	return retry.OnError(wait.Backoff{Duration: 100 * time.Millisecond, Factor: 3, Steps: 4}, func(err error) bool { return ctx.Err() == nil && Transient(err) }, do)
}

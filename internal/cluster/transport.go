package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"

	"github.com/oc-mco/oc-mco/internal/cluster/retry"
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

var (
	errRepeat   = errors.New("the request is to be repeated")
	linkRetries = retry.Policy{If: func(err error) bool { return errors.Is(err, errRepeat) }, MaxDelay: time.Second}
)

func (p *persistent) RoundTrip(request *http.Request) (response *http.Response, err error) {
	began := time.Now()
	unanswered := linkRetries.Do(request.Context(), func(ctx context.Context) error {
		response, err = p.send(request)
		again := p.awaitsLogin(response) || (time.Since(began) < hiccup && p.mayPass(request, response, err))
		if !again || (request.Body != nil && request.GetBody == nil) {
			return nil
		} else if err == nil {
			_ = response.Body.Close()
		}
		request = request.Clone(ctx)
		if request.Body != nil {
			if request.Body, err = request.GetBody(); err != nil {
				return err
			}
		}
		return errRepeat
	})
	if unanswered != nil {
		return nil, cmp.Or(request.Context().Err(), unanswered)
	}
	return response, err
}

func (p *persistent) send(request *http.Request) (*http.Response, error) {
	notice := time.AfterFunc(patience, func() {
		if !p.stalled.Swap(true) {
			p.report(fmt.Sprintf("%s has not answered for %s; still waiting", request.URL.Host, patience))
		}
	})
	sent := p.clock.local.Now()
	response, err := p.next.RoundTrip(request)
	notice.Stop()
	if err == nil {
		p.stalled.Store(false)
		p.clock.observe(response, sent, p.clock.local.Now())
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
		return !creates && retry.Transient(err)
	case response.StatusCode == http.StatusTooManyRequests:
		// client-go waits as long as the server asks, and for an eviction this is a budget's answer.
		return response.Header.Get("Retry-After") == "" && !strings.HasSuffix(request.URL.Path, "/eviction")
	}
	return !creates && response.StatusCode >= http.StatusInternalServerError && response.Header.Get("Retry-After") == ""
}

// Now is the time by the API server's clock, on which all workstations and pods agree.
// It is known from the first answer on, to about a second. Offline it is the newest time in the files.
// Use it for whatever is stored or compared with a time from the cluster, and the time package for a wait.
func (c *Cluster) Now() time.Time {
	if c.Offline() {
		return c.offline.newest
	}
	return c.link.clock.at(c.link.clock.local.Now())
}

// serverClock follows the Date header of the server's answers.
type serverClock struct {
	local clock.PassiveClock
	mutex sync.Mutex
	// ahead is how far the server's clock is ahead of ours.
	ahead time.Duration
}

func (s *serverClock) at(local time.Time) time.Time {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	// Without Round, a difference of two results would go by our monotonic clock.
	return local.Round(0).Add(s.ahead)
}

// observe moves the estimate no further than an answer demands, so that it does not jitter.
func (s *serverClock) observe(response *http.Response, sent, received time.Time) {
	date, err := http.ParseTime(response.Header.Get("Date"))
	// A load balancer may have sent the failure.
	if err != nil || response.StatusCode >= http.StatusInternalServerError {
		return
	}
	// The header is cut to the second, and was written between the two local times.
	least, most := date.Sub(received), date.Add(time.Second).Sub(sent)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.ahead = min(max(s.ahead, least), most)
}

package cluster

import (
	"net/http"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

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

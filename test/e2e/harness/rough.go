//go:build unix

package harness

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
)

// roughAPI fails every third request or so, in any way that a real server or network can.
type roughAPI struct {
	mutex  sync.Mutex
	random *rand.Rand
	// spared has the requests that have just failed, and so get through next time.
	spared map[string]bool
	dealt  map[string]int
}

func (j Job) onARoughAPI(c Cluster, seed uint64) {
	line, check := j.arrange(c)
	api := &roughAPI{random: rand.New(rand.NewPCG(seed, 1)), spared: map[string]bool{}, dealt: map[string]int{}}
	proxy := c.NewProxy(api.meddle)
	j.verify(c, c.Through(proxy, line), check)
	proxy.rightsWereCheckedFirst(c.T)
	api.mutex.Lock()
	defer api.mutex.Unlock()
	c.T.Log("faults:", api.dealt)
	Equal(c.T, "several kinds of fault were dealt", len(api.dealt) > 1, true)
}

func (a *roughAPI) pick(call Call) string {
	faults := []string{"429", "500", "reset"}
	switch {
	case call.Exec():
		faults = []string{"500", "cut", "cut"}
	case call.Verb == "watch":
		faults = []string{"500", "410", "dropped", "dropped"}
	case call.Verb == "patch" || call.Verb == "update":
		faults = append(faults, "409", "answer lost")
	case call.Writes():
		faults = append(faults, "answer lost", "answer lost")
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	key := call.String()
	if a.spared[key] = !a.spared[key] && a.random.IntN(3) == 0; !a.spared[key] {
		return ""
	}
	fault := faults[a.random.IntN(len(faults))]
	a.dealt[fault]++
	return fault
}

func (a *roughAPI) meddle(call Call, w http.ResponseWriter, forward func(http.ResponseWriter)) {
	switch fault := a.pick(call); fault {
	case "":
		forward(w)
	case "409", "429", "500":
		code, _ := strconv.Atoi(fault)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		fmt.Fprint(w, failure(code))
	case "410":
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"type":"ERROR","object":%s}`+"\n", failure(http.StatusGone))
	case "answer lost":
		forward(httptest.NewRecorder())
		panic(http.ErrAbortHandler)
	case "reset":
		panic(http.ErrAbortHandler)
	default:
		forward(&cutOff{ResponseWriter: w})
	}
}

func failure(code int) string {
	reason := map[int]string{409: "Conflict", 410: "Expired", 429: "TooManyRequests", 500: "InternalError"}[code]
	return fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"reason":%q,"message":"the proxy says %[2]s"}`, code, reason)
}

// cutOff ends a stream in the middle of the first data that it carries.
type cutOff struct{ http.ResponseWriter }

func (c *cutOff) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c *cutOff) Write(p []byte) (int, error) { return halfOf(c.ResponseWriter, p) }

func (c *cutOff) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	connection, buffered, err := http.NewResponseController(c.ResponseWriter).Hijack()
	return cutConnection{connection}, buffered, err
}

type cutConnection struct{ net.Conn }

func (c cutConnection) Write(p []byte) (int, error) { return halfOf(c.Conn, p) }

func halfOf(w io.Writer, p []byte) (int, error) {
	const frameHeader = 16
	if len(p) <= frameHeader {
		return w.Write(p)
	}
	n, _ := w.Write(p[:len(p)/2])
	return n, io.ErrClosedPipe
}

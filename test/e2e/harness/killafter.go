//go:build unix

package harness

import (
	"bytes"
	"net/http"
)

// KillAfter runs the plugin, with any further folders first on its PATH, and kills it once the first write that matches has taken effect.
// The next run has to go through the same proxy, where it meets the Meddler, if any.
func (c Cluster) KillAfter(fatal func(Call) bool, next Meddler, line string, folders ...string) *Proxy {
	c.T.Helper()
	k := &killer{fatal: 1, victim: make(chan *Process, 1), dead: make(chan struct{})}
	proxy := c.NewProxy(func(call Call, w http.ResponseWriter, forward func(http.ResponseWriter)) {
		select {
		case <-k.dead:
			if next != nil {
				next(call, w, forward)
				return
			}
		default:
		}
		if _, late := k.count(call.String(), false); late || (call.Writes() && fatal(call)) {
			k.meddle(call, w, forward)
		} else {
			forward(w)
		}
	})
	p := c.Through(proxy, line, folders...)
	k.victim <- p
	_ = p.Wait()
	k.end()
	c.logOnFailure("the killed run", p.Exits(-1))
	c.ExpireLeases(p)
	return proxy
}

// Recording matches the write of a record whose JSON has this text.
func Recording(text string) func(Call) bool {
	return func(call Call) bool {
		return call.Resource == "configmaps" && bytes.Contains(bytes.ReplaceAll(call.Body, []byte(`\"`), []byte(`"`)), []byte(text))
	}
}

package plugin

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

// progress prints one line per event. On a terminal a last line also counts
// the time since then, to show that a long wait is alive.
type progress struct {
	out  io.Writer
	safe func(string) string
	live bool

	mutex   sync.Mutex
	counter *time.Timer
}

const clearLine = "\r\x1b[K"

func newProgress(out io.Writer, safe func(string) string) *progress {
	return &progress{out: out, safe: safe, live: takesEscapes(out)}
}

func (p *progress) line(text string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.stopCounter()
	if !strings.HasPrefix(text, "[") {
		text = "      " + text
	}
	fmt.Fprintln(p.out, p.safe(text))
	if !p.live {
		return
	}
	since := time.Now()
	var counter *time.Timer
	counter = time.AfterFunc(time.Second, func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		if p.counter == counter {
			fmt.Fprintf(p.out, "%s      ... %s", clearLine, time.Since(since).Round(time.Second))
			counter.Reset(time.Second)
		}
	})
	p.counter = counter
}

// stop clears the counter, to make way for other output.
func (p *progress) stop() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.stopCounter()
}

func (p *progress) stopCounter() {
	if p.counter != nil {
		p.counter.Stop()
		p.counter = nil
		fmt.Fprint(p.out, clearLine)
	}
}

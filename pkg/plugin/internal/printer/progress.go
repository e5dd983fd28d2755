package printer

import (
	"fmt"
	"strings"
	"time"
)

const (
	clearLine      = "\r\x1b[K"
	progressIndent = "      "
)

// Progress prints one event. On a terminal, a last line then counts the time, to show that a long wait is alive.
func (p *Printer) Progress(text string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.stopCounter()
	// A step begins with its number, and a watched event with its time. The rest are details.
	if !strings.HasPrefix(text, "[") {
		text = progressIndent + text
	}
	fmt.Fprintln(p.ErrOut, p.Safe(text))
	if !TakesEscapes(p.ErrOut) {
		return
	}
	since := time.Now()
	var counter *time.Timer
	counter = time.AfterFunc(time.Second, func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		if p.counter == counter {
			fmt.Fprint(p.ErrOut, clearLine, progressIndent, "... ", time.Since(since).Round(time.Second))
			counter.Reset(time.Second)
		}
	})
	p.counter = counter
}

// StopProgress clears the counter, to make way for other output.
func (p *Printer) StopProgress() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.stopCounter()
}

func (p *Printer) stopCounter() {
	if p.counter != nil {
		p.counter.Stop()
		p.counter = nil
		fmt.Fprint(p.ErrOut, clearLine)
	}
}

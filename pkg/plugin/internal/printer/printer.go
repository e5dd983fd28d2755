// Package printer writes results, progress and plans. All that it prints is masked and free of control codes.
package printer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"time"
	"unicode"

	"go.yaml.in/yaml/v2"
	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
)

// Printer writes results to Out, and everything else to ErrOut.
type Printer struct {
	genericiooptions.IOStreams
	// Format is that of -o, or "" for text.
	Format string
	// Wide has tables list everything in full. NoHeaders also keeps all but their rows off Out.
	Wide, NoHeaders bool
	ShowSecrets     bool
	// Advice spells the commands that a text suggests.
	Advice func() advice.Client

	query *printers.JSONPathPrinter
	mutex sync.Mutex
	// counter shows the time since the last line of progress.
	counter *time.Timer
}

// Terminal returns nil unless the stream is a terminal.
func Terminal(stream any) *os.File {
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// TakesEscapes is false for the classic Windows console, which prints escape codes as text.
func TakesEscapes(out io.Writer) bool {
	return Terminal(out) != nil && os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
}

// Tell prints a message that is no part of the result.
func (p *Printer) Tell(text string) {
	p.StopProgress()
	fmt.Fprintln(p.ErrOut, p.Safe(text))
}

// Print writes a page to the stream that it was laid out for, after its notices.
func (p *Printer) Print(page *Page) error {
	p.StopProgress()
	for _, notice := range page.notices {
		p.Tell(notice)
	}
	text := page.String()
	if page.noHeaders {
		fmt.Fprint(p.ErrOut, strings.TrimLeft(text, "\n"))
		text = page.rows.String()
	}
	_, err := io.WriteString(page.out, text)
	return err
}

// Aside prints a report that is part of the progress, so a failure to print it stops nothing.
func (p *Printer) Aside(out io.Writer, view func(*Page)) {
	page := p.NewPage(out)
	view(page)
	page.Blank()
	_ = p.Print(page)
}

// PrintResult prints a workflow's result as one document, with secrets masked.
func (p *Printer) PrintResult(result any) error {
	document, err := p.MaskedJSON(result)
	if err != nil {
		return err
	}
	return p.PrintUnmasked(document)
}

// PrintObjects prints a List for oc apply, unmasked.
func (p *Printer) PrintObjects(objects []json.RawMessage) error {
	return p.PrintUnmasked(map[string]any{"apiVersion": "v1", "kind": "List", "items": append([]json.RawMessage{}, objects...)})
}

// PrintUnmasked is for a document that masking would damage. The caller must refuse one that holds a secret.
func (p *Printer) PrintUnmasked(value any) error {
	p.StopProgress()
	document, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	} else if p.Format == jsonPath {
		return p.printQuery(document)
	} else if p.Format != "yaml" {
		_, err := fmt.Fprintln(p.Out, printable(string(document)))
		return err
	}
	// It goes through a generic value, since a converter would parse it as YAML, which refuses some characters that JSON has.
	var generic any
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	if err := decoder.Decode(&generic); err != nil {
		return err
	}
	if document, err = yaml.Marshal(generic); err == nil {
		_, err = p.Out.Write(document)
	}
	return err
}

// Safe prepares text that may come from a node or an object for a terminal.
func (p *Printer) Safe(text string) string { return printable(p.masked(text)) }

func (p *Printer) masked(text string) string {
	if p.ShowSecrets {
		return text
	}
	return redact.Text(text)
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// MaskedJSON masks each string as the text that it stands for. So the document stays whole, and a field may be called "secret".
func (p *Printer) MaskedJSON(value any) (json.RawMessage, error) {
	document, err := json.Marshal(value)
	return jsonString.ReplaceAllFunc(document, func(literal []byte) []byte {
		var text string
		// Both come from the encoder, and so cannot fail.
		_ = json.Unmarshal(literal, &text)
		masked, _ := json.Marshal(p.masked(text))
		return masked
	}), err
}

// printable is Safe without the masking. It spells control codes as JSON does, so it suits JSON documents too.
func printable(text string) string {
	var escaped strings.Builder
	for _, r := range strings.ToValidUTF8(text, "\ufffd") {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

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

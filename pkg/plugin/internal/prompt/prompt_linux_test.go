package prompt

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// terminal gives a Printer on a terminal, where someone types the answer to the first question.
func terminal(t *testing.T, answer string) (_ *printer.Printer, screen func() string) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("this machine has no terminals: ", err)
	}
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	if err = cmp.Or(err, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0)); err != nil {
		t.Fatal(err)
	}
	device, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	shown := make(chan string)
	go func() {
		defer keyboard.Close()
		var text []byte
		for asked, next := 0, make([]byte, 1); ; {
			if _, err := keyboard.Read(next); err != nil {
				shown <- string(text)
				return
			}
			text = append(text, next[0])
			// Survey asks twice where the cursor is, and then reads the answer.
			if bytes.HasSuffix(text, []byte("\x1b[6n")) {
				asked++
				reply := "\x1b[24;80R"
				if asked == 2 {
					reply = answer + reply
				}
				fmt.Fprint(keyboard, reply)
			}
		}
	}()
	return &printer.Printer{IOStreams: genericiooptions.IOStreams{In: device, ErrOut: device}}, func() string {
		_ = device.Close()
		return <-shown
	}
}

func TestOnlyYesConfirms(t *testing.T) {
	planned := ops.Plan{Disrupts: []string{"a"}, Effects: map[string]plan.Effect{"a": plan.DrainAndReboot}}
	for answer, agrees := range map[string]bool{"y\r": true, "n\r": false, "\r": false} {
		for question, ask := range map[string]func(ops.ChangeOptions) error{
			"Will drain and reboot: a. Do you want to continue?": func(o ops.ChangeOptions) error { return o.Confirm(planned) },
			"A key would be lost.":                               func(o ops.ChangeOptions) error { return o.ConfirmRisk("keys", "A key would be lost.") },
		} {
			p, screen := terminal(t, answer)
			var options ops.ChangeOptions
			Attach(p, &options, false, func() string { return "prod-1" })
			err := ask(options)
			if shown := screen(); (err == nil) != agrees || !strings.Contains(shown, question) {
				t.Errorf("%q gave %v after %q", answer, err, shown)
			}
		}
	}
}

func TestTheYesFlagAcceptsNoRisk(t *testing.T) {
	p, screen := terminal(t, "")
	var options ops.ChangeOptions
	Attach(p, &options, true, nil)
	err := options.Confirm(ops.Plan{})
	if shown := screen(); err != nil || shown != "" || options.ConfirmRisk != nil {
		t.Errorf("got %v after %q, and a risk is asked about: %t", err, shown, options.ConfirmRisk != nil)
	}
}

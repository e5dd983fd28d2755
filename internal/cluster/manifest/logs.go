package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// MaxLogSize is how much of the end of one log is kept, and maxLogsSize is for all that one call keeps.
const MaxLogSize, maxLogsSize = 4 << 20, 1 << 30

// LogName is one log of a container.
type LogName struct {
	Namespace, Pod, Container string
	Previous                  bool
}

// LoadLogs reads the wanted logs of a must-gather, in one pass, and nothing else.
func LoadLogs(path string, wanted func(LogName) bool) (map[LogName]string, error) {
	w := &walk{logs: &logReader{wanted: wanted, texts: map[LogName]string{}}}
	return w.logs.texts, w.root(path)
}

type logReader struct {
	wanted func(LogName) bool
	texts  map[LogName]string
	size   int
}

// name knows this path, at any depth:
//
//	namespaces/NAMESPACE/pods/POD/CONTAINER/CONTAINER/logs/{current,previous}.log
func (l *logReader) name(e entry) (name LogName, wanted bool) {
	parts := strings.Split(e.inside, "/")
	if parts = parts[max(0, len(parts)-8):]; len(parts) < 8 || parts[0] != "namespaces" || parts[2] != "pods" || parts[6] != "logs" {
		return name, false
	}
	name = LogName{Namespace: parts[1], Pod: parts[3], Container: parts[4], Previous: parts[7] == "previous.log"}
	return name, (name.Previous || parts[7] == "current.log") && l.wanted(name)
}

func (l *logReader) read(e entry, source io.Reader) error {
	name, wanted := l.name(e)
	if !wanted {
		return nil
	}
	text, err := LogEnd(source)
	if err != nil {
		return unreadable(e, err)
	} else if l.size += len(text); l.size > maxLogsSize {
		return fmt.Errorf("with %s, the logs are over the limit of %d MiB; leave out those of other nodes", e.name, maxLogsSize>>20)
	}
	l.texts[name] = text
	return nil
}

// LogEnd reads a log, and keeps the whole lines in its last MaxLogSize bytes.
func LogEnd(source io.Reader) (string, error) {
	var kept bytes.Buffer
	for {
		_, err := io.CopyN(&kept, source, MaxLogSize)
		// One byte more tells whether the first line is whole.
		kept.Next(max(0, kept.Len()-MaxLogSize-1))
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
	}
	if kept.Len() > MaxLogSize {
		kept.Next(max(1, slices.Index(kept.Bytes(), '\n')+1))
	}
	return kept.String(), nil
}

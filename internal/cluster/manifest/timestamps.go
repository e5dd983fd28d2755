package manifest

import (
	"bytes"
	"time"
)

// pastFields hold the time of something that has happened. Others, such as a
// certificate's expiry or deletionTimestamp, may lie ahead.
var pastFields = map[string]bool{
	"creationTimestamp": true, "time": true, "timeAdded": true, "lastHeartbeatTime": true, "lastTransitionTime": true,
	"lastProbeTime": true, "lastUpdateTime": true, "lastUpdated": true, "lastTimestamp": true, "eventTime": true,
	"renewTime": true, "startedTime": true, "completionTime": true, "startedAt": true, "finishedAt": true,
}

// newestTime scans JSON as text, which is many times quicker than decoding it.
func newestTime(document []byte) (newest time.Time) {
	for {
		end := bytes.Index(document, []byte(`Z"`))
		if end < 0 {
			return newest
		}
		before, value := cutLastQuote(document[:end+1])
		before, _ = cutLastQuote(before)
		if _, key := cutLastQuote(before); pastFields[string(key)] {
			if when, err := time.Parse(time.RFC3339, string(value)); err == nil && when.After(newest) {
				newest = when
			}
		}
		document = document[end+2:]
	}
}

func cutLastQuote(text []byte) (before, after []byte) {
	quote := bytes.LastIndexByte(text, '"')
	return text[:max(quote, 0)], text[quote+1:]
}

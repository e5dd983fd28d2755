package plan

import (
	"encoding/json"
	"os"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster"
)

// receiptLife bounds how long a killed run can be mistaken for the reason of a new one.
const receiptLife = time.Hour

// Receipt covers the moment after a job's last write. The cluster then shows nothing unfinished, so
// the same command would take it for a new job. It is saved before that write, and discarded on return.
// The zero value does nothing.
type Receipt[T any] struct {
	Cluster *cluster.Cluster
	Command string
}

type storedReceipt[T any] struct {
	FormatVersion int       `json:"formatVersion"`
	Time          time.Time `json:"time"`
	Result        T         `json:"result"`
}

func (r Receipt[T]) file() string { return localFile(r.Cluster, "receipt", r.Command) }

// Save is best effort.
func (r Receipt[T]) Save(result T) {
	if data, err := json.Marshal(storedReceipt[T]{formatVersion, time.Now(), result}); err == nil {
		_ = writeLocal(r.file(), data)
	}
}

// Load finds one only if a run was cut off.
func (r Receipt[T]) Load() (result T, found bool) {
	var stored storedReceipt[T]
	data, _ := os.ReadFile(r.file())
	if json.Unmarshal(data, &stored) != nil || stored.FormatVersion != formatVersion || time.Since(stored.Time) > receiptLife {
		return result, false
	}
	return stored.Result, true
}

// Discard is for when the caller gets the result.
func (r Receipt[T]) Discard() { _ = os.Remove(r.file()) }

// FinishedNote is what a plan says of a job that a Receipt shows to be done.
const FinishedNote = "An interrupted run had already finished this, so nothing is done again. Run the command once more to start afresh."

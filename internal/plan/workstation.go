package plan

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/ondisk"
)

// localDir is where this workstation keeps what it knows of its runs, or "" if there is no such place.
// Nothing there is needed: without it, a dead run's Lease is waited out and a finished job is not recognised.
func localDir(c *cluster.Cluster) string {
	cache, err := os.UserCacheDir()
	if err != nil || c == nil || c.Offline() {
		return ""
	}
	return filepath.Join(cache, "oc-mco", "runs")
}

func localFile(c *cluster.Cluster, kind, subject string) string {
	dir := localDir(c)
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, kind+"-"+ondisk.Checksum([]byte(c.REST.Host + " " + subject))[:32])
}

func writeLocal(file string, data []byte) error {
	if file == "" {
		return fs.ErrNotExist
	}
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, data, 0o600))
}

// markAlive holds a file lock, which the system takes away when the process dies.
// The holder's name is written only once the lock is held.
func markAlive(c *cluster.Cluster, holder string) (unmark func()) {
	file := localFile(c, "holder", holder)
	lock := flock.New(file + ".lock")
	if writeLocal(file, nil) == nil {
		if locked, _ := lock.TryLock(); locked {
			_ = writeLocal(file, []byte(holder))
		}
	}
	return func() {
		_ = lock.Close()
		forgetHolder(file)
	}
}

func forgetHolder(file string) {
	if file != "" {
		_, _ = os.Remove(file), os.Remove(file+".lock")
	}
}

// diedHere is true only of a holder that ran on this workstation.
func diedHere(c *cluster.Cluster, holder string) bool {
	file := localFile(c, "holder", holder)
	// A home folder may be shared with machines whose locks are not.
	if name, _ := os.ReadFile(file); string(name) != holder || !runsOn(holder, hostname()) {
		return false
	}
	lock := flock.New(file+".lock", flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, _ := lock.TryRLock()
	return free
}

func hostname() string {
	name, _ := os.Hostname()
	return name
}

// reap deletes the Leases of the runs that have died here. It is best effort, since those have expired.
func reap(ctx context.Context, c *cluster.Cluster) {
	dir := localDir(c)
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if holder, _ := os.ReadFile(filepath.Join(dir, file.Name())); diedHere(c, string(holder)) && deleteLeasesOf(ctx, c, string(holder)) == nil {
			forgetHolder(filepath.Join(dir, file.Name()))
		}
	}
}

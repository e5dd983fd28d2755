package state

import (
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// ByRestore is the job of restore mc/NAME. It has no record: its pauses say what it restores.
const ByRestore Owner = "restore"

// RestoreOf is the owner of the pauses that hold pools for one version of a config.
func RestoreOf(config, version string) Owner { return ByRestore.Of(config + "/" + version) }

// Restores is the inverse of RestoreOf, and gives "" for any other owner.
func (o Owner) Restores() (config, version string) {
	if o.Job() == ByRestore {
		config, version, _ = strings.Cut(o.Subject(), "/")
	}
	return config, version
}

// restoresSame lets the restore of another version take over.
func (o Owner) restoresSame(other Owner) bool {
	own, _ := o.Restores()
	theirs, _ := other.Restores()
	return own != "" && own == theirs
}

func restoreJobs(s *mco.Snapshot) (jobs []Job) {
	for _, pool := range s.Pools {
		config, version := PauseOwner(pool).Restores()
		if config == "" {
			continue
		}
		i := slices.IndexFunc(jobs, func(j Job) bool { return j.Subject == config })
		if i < 0 {
			i, jobs = len(jobs), append(jobs, Job{
				Kind: string(ByRestore), Subject: config, Title: "The restore of machineconfig/" + config, State: JobUnknown,
				Next: s.Advice.MCO("restore mc/{name} --version {name}", config, version),
			})
		}
		jobs[i].Pools, jobs[i].Paused = append(jobs[i].Pools, pool.Name), append(jobs[i].Paused, pool.Name)
	}
	return jobs
}

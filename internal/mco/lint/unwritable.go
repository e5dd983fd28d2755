package lint

import (
	"path"
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// UnwritableFiles gives those of Failures that stop the daemon while it writes files, by the path of the file.
func UnwritableFiles(old, next *mco.Config) map[string]string {
	problems, failures := map[string]string{}, Failures(old, next)
	for _, file := range ParsedOrEmpty(next).Files() {
		possible := FileProblems(file)
		for folder := path.Dir(file.Path); len(folder) > 1; folder = path.Dir(folder) {
			possible = append(possible, FileAsFolder(folder, file.Path))
		}
		for _, problem := range possible {
			// A volatile path fails only after the reboot.
			if slices.Contains(failures, problem) && problem.ID != "volatile-path" {
				problems[file.Path] = problem.Message
			}
		}
	}
	return problems
}

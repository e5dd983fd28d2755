package state

// Migrations are the records of pool migrate. The subject of each is MigrationSubject.
var Migrations = Kind[Migration]{Name: "migrate", Version: 1}

// MigrationSubject names the migration between two MachineSets.
func MigrationSubject(from, to string) string { return from + ".to." + to }

// Migration has the replicas that each MachineSet began with, and is to end with.
type Migration struct {
	From      string `json:"from"`
	To        string `json:"to"`
	FromStart int    `json:"fromStart"`
	ToStart   int    `json:"toStart"`
	FromGoal  int    `json:"fromGoal"`
	ToGoal    int    `json:"toGoal"`
	// Surge is the greatest that any run had.
	Surge int `json:"surge"`
	// Originals are the Machines that both sets began with. They count as capacity, whatever their state.
	Originals []string `json:"originals"`
}

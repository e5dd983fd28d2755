package mco

// Record is one of the plugin's own records, still encoded. Package state has the schemas.
type Record struct {
	// Name is that of its ConfigMap.
	Name string
	// Kind names the schema, and Version its format.
	Kind, Version string
	JSON          string
}

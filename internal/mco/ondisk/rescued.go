package ondisk

import "encoding/json"

// Rescued says that the disk has the files of To, though currentconfig names
// From. That looks like drift, and to undo it would bring the bad config back.
type Rescued struct {
	Versioned
	From string `json:"from"`
	To   string `json:"to"`
}

// MarkRescue adds the record to a request that leaves currentconfig alone. The reset that follows removes it.
func (r *Request) MarkRescue(from, to string) {
	if from != to {
		record, _ := json.Marshal(Rescued{Versioned{FormatVersion}, from, to})
		r.Write = append(r.Write, Write{Path: RescuedPath, Mode: 0o600, Contents: record})
	}
}

// RescueIn is nil unless the files hold the record of a rescue from the config that currentconfig still names.
func RescueIn(files map[string][]byte, current string) (*Rescued, error) {
	data, found := files[RescuedPath]
	if !found {
		return nil, nil
	}
	record, err := ParseRecord[Rescued](RescuedPath, data)
	if err != nil || record.From != current {
		return nil, err
	}
	return &record, nil
}

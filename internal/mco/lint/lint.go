// Package lint finds what nodes would fail on in a config that the operator accepts.
package lint

// Warning is something that the operator would accept and the author hardly means.
type Warning struct {
	ID      string `json:"id"`
	Message string `json:"message"`
}

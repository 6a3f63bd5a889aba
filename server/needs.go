package server

import (
	"context"
	"encoding/json"

	"ldlens/internal/needs"
)

// needs tells what a binary, a folder or an archive needs of the system that it is copied to.
func (q *query) needs(context.Context, *argument) (any, error) {
	found, err := q.Needs()
	if err != nil {
		return nil, err
	}
	// Unlike LSP's encoder, this one takes a path that is not UTF-8.
	reports, err := json.Marshal([]*needs.Report{found})
	return struct {
		Needs json.RawMessage `json:"needs"`
		Text  string          `json:"text"`
	}{reports, string(found.Text(false))}, err
}

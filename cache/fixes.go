package cache

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// A Fix is a kind of failing statement, with one fix for it or none. Those never change, so an ID means what its reader saw.
type Fix struct {
	ID          string `json:"id"`
	Family      string `json:"-"` // of statements, whatever their fix
	Database    string `json:"database"`
	Role        string `json:"role"`
	Application string `json:"application"`
	Statement   string `json:"statement"` // with its literals masked, like Message and Fix
	Code        string `json:"sqlstate"`
	Message     string `json:"error"`
	Fix         string `json:"fix"`
	Doubt       string `json:"doubt"`
	Recipe      string `json:"-"` // from which a proxy can apply Fix; "" if it cannot be approved
	Outcome     string `json:"outcome"`
	Review      string `json:"review"`
	Count       int64  `json:"count"`
	First       Moment `json:"first_seen"`
	Last        Moment `json:"last_seen"`
}

// The reviews of a Fix. It starts with none.
const (
	Approved = "approved"
	Rejected = "rejected"
)

// CountFix adds a failure to the list.
func (s *Store) CountFix(f Fix) {
	s.record("fix "+f.ID, `INSERT INTO pgjury_fixes VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, '', 1, $13, $13, $14)
		ON CONFLICT (id) DO UPDATE SET failures = pgjury_fixes.failures + 1, at = excluded.at,
			application = excluded.application, outcome = excluded.outcome`,
		f.ID, f.Family, f.Database, f.Role, f.Application, f.Statement, f.Code, f.Message, f.Fix, f.Doubt, f.Recipe, f.Outcome)
}

func (s *Store) fixes(ctx context.Context, clauses string, args ...any) ([]Fix, error) {
	fields := func(f *Fix) []any {
		return []any{&f.ID, &f.Family, &f.Database, &f.Role, &f.Application, &f.Statement, &f.Code, &f.Message, &f.Fix, &f.Doubt, &f.Recipe, &f.Outcome,
			&f.Review, &f.Count, &f.First, &f.Last, new(int64)}
	}
	return readAll(ctx, s, fields, `SELECT * FROM pgjury_fixes `+clauses, args...)
}

// Fixes returns the list, the commonest failure first.
func (s *Store) Fixes(ctx context.Context) ([]Fix, error) {
	return s.fixes(ctx, `ORDER BY failures DESC, id`)
}

// Review sets the review of a fix, or clears it, and returns the fix as it was reviewed.
func (s *Store) Review(ctx context.Context, id, review string) (Fix, error) {
	_, err := s.db.ExecContext(ctx, `UPDATE pgjury_fixes SET review = $1 WHERE id = $2 AND (recipe <> '' OR $1 <> '`+Approved+`')`, review, id)
	if err != nil {
		return Fix{}, err
	}
	found, err := s.fixes(ctx, `WHERE id = $1`, id)
	switch {
	case err != nil:
		return Fix{}, err
	case len(found) == 0:
		return Fix{}, fmt.Errorf("there is no fix with the id %q", id)
	case found[0].Review != review:
		return Fix{}, fmt.Errorf("%s has no fix that could be applied to other clients' statements", id)
	}
	return found[0], nil
}

// Reviews holds the reviewed fixes by their Family.
type Reviews map[string][]Fix

var noReviews = &Reviews{}

// Reviews returns the same pointer until they change. It is nil if they have never been read.
func (s *Store) Reviews() *Reviews {
	if s == nil {
		return noReviews
	}
	return s.reviews.Load()
}

func (s *Store) readReviews(ctx context.Context) error {
	reviewed, err := s.fixes(ctx, `WHERE review <> '' ORDER BY id`)
	if err != nil {
		return err
	}
	reviews := Reviews{}
	for _, f := range reviewed {
		reviews[f.Family] = append(reviews[f.Family], Fix{ID: f.ID, Recipe: f.Recipe, Review: f.Review})
	}
	for family, fixes := range s.inherited {
		if reviews[family] == nil {
			reviews[family] = fixes
		}
	}
	if old := s.reviews.Load(); old == nil || !maps.EqualFunc(*old, reviews, slices.Equal) {
		s.reviews.Store(&reviews)
	}
	return nil
}

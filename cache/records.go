package cache

import "context"

// Answer returns what was kept under id.
func (s *Store) Answer(id string) (answer string, ok bool) {
	ok = s.read(&answer, `SELECT answer FROM pgjury_answers WHERE id = $1`, id)
	return answer, ok
}

// KeepAnswer returns once the answer would survive a crash, unless that takes long.
func (s *Store) KeepAnswer(id, answer string) {
	s.await(s.record("answer "+id, `INSERT INTO pgjury_answers VALUES ($1, $2, $3, $4)
		ON CONFLICT (id) DO UPDATE SET answer = excluded.answer, at = excluded.at, size = excluded.size`, id, answer))
}

// ForgetAnswer is the opposite of KeepAnswer.
func (s *Store) ForgetAnswer(id string) {
	s.await(s.enqueue(write{row: "answer " + id, query: `DELETE FROM pgjury_answers WHERE id = $1`, args: []any{id}}))
}

const addToCounter = `INSERT INTO pgjury_counters VALUES ($1, $2, $3, $4)
	ON CONFLICT (id) DO UPDATE SET total = pgjury_counters.total + excluded.total, at = excluded.at`

// Add adds to a counter that all proxies share. It lasts for a week after that.
func (s *Store) Add(counter string, n int64) { s.record("counter "+counter, addToCounter, counter, n) }

// Signal adds one to a counter, and returns once the other proxies can see that.
func (s *Store) Signal(counter string) {
	s.await(s.record("counter "+counter, addToCounter, counter, 1))
}

// Total returns the value of a counter, if the store can be read.
func (s *Store) Total(counter string) (total int64, ok bool) {
	ok = s.read(&total, `SELECT coalesce(max(total), 0) FROM pgjury_counters WHERE id = $1`, counter)
	return total, ok
}

// An Event is an entry of the audit trail: one question, complaint or repair.
type Event struct {
	At           Moment `json:"at"`
	Client       string `json:"client"`
	PID          int64  `json:"backend_pid"`
	Database     string `json:"database"`
	Role         string `json:"role"`
	Application  string `json:"application"`
	Kind         string `json:"kind"`
	Request      string `json:"request"`
	Outcome      string `json:"outcome"`
	Detail       string `json:"detail"`
	SQL          string `json:"sql"`
	Tokens       int64  `json:"tokens"`
	Milliseconds int64  `json:"milliseconds"`
}

// Audit adds e to the trail, at the present time.
func (s *Store) Audit(e Event) {
	s.record("", `INSERT INTO pgjury_audit VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)`,
		e.Client, e.PID, e.Database, e.Role, e.Application, e.Kind, e.Request, e.Outcome, e.Detail, e.SQL, e.Tokens, e.Milliseconds)
}

// Events returns the last n of the trail, oldest first.
func (s *Store) Events(ctx context.Context, n int) ([]Event, error) {
	fields := func(e *Event) []any {
		return []any{&e.Client, &e.PID, &e.Database, &e.Role, &e.Application, &e.Kind, &e.Request, &e.Outcome, &e.Detail, &e.SQL,
			&e.Tokens, &e.Milliseconds, &e.At, new(int64)}
	}
	return readAll(ctx, s, fields, `SELECT * FROM (SELECT * FROM pgjury_audit ORDER BY at DESC LIMIT $1) AS latest ORDER BY at`, n)
}

package nl

import (
	"context"
	"encoding/json"
	"fmt"

	"pgjury/internal/sqltext"
)

// plan is the part of EXPLAIN's output that holds no literal.
type plan struct {
	Node     string  `json:"Node Type"`
	Role     string  `json:"Parent Relationship"`
	Relation string  `json:"Relation Name"`
	Cost     float64 `json:"Total Cost"`
	Plans    []plan
}

// plan explains a statement that has passed the guard.
func (t *trials) plan(ctx context.Context, statement *sqltext.Statement) (plan, error) {
	rows, err := t.db.Query(ctx, "EXPLAIN (FORMAT JSON) "+statement.SQL)
	if err != nil {
		return plan{}, err
	}
	var explained [1]struct{ Plan plan }
	err = json.Unmarshal([]byte(rows[0][0]), &explained)
	return explained[0].Plan, err
}

// outline leaves out costs, which tell of the data, and the tables behind a view that the role cannot see.
func (p plan) outline(visible func(name string) bool, indent string) string {
	text := indent + p.Node
	if visible(p.Relation) {
		text += " on " + p.Relation
	}
	if p.Role == "SubPlan" {
		text += " (a subquery, which may run once per row)"
	}
	for _, child := range p.Plans {
		text += fmt.Sprint("\n", child.outline(visible, indent+" "))
	}
	return text
}

// Package guard decides whether a statement that a model wrote only reads.
//
// A read-only transaction still allows advisory locks, settings, large objects
// and more. So the guard follows every name in the statement through the
// catalog, to all the code that it could run, and runs none of it.
package guard

import (
	"cmp"
	"context"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"

	"pgjury/internal/sqltext"
)

const (
	memoSize = 8192
	maxReach = 50000
)

// A Querier runs trusted SQL as the client's role, under its search_path.
// Parameters and results are text, and NULL is "".
type Querier interface {
	Query(ctx context.Context, sql string, args ...string) ([][]string, error)
}

// A Refusal says why a statement may not run. It names objects, but holds no
// data and no function source, so a model may see it.
type Refusal struct {
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// Reach describes what an accepted statement reads.
type Reach struct {
	// Filtered is set if two connections of one role could see different rows.
	Filtered bool
}

// A Guard remembers what it has read from the catalog, so it serves one
// database, role, search_path and schema version. It is safe for concurrent use.
type Guard struct {
	memo *lru.Cache[ref, *object]
}

// New returns a Guard that knows nothing yet.
func New() *Guard {
	memo, _ := lru.New[ref, *object](memoSize) // fails only for a size below 1
	return &Guard{memo}
}

// Check returns a *Refusal if stmt could do more than read. Any other error is db's.
func (g *Guard) Check(ctx context.Context, db Querier, stmt *sqltext.Statement) (Reach, error) {
	if stmt.Write {
		return Reach{}, &Refusal{"statement is not a plain read: only SELECT, VALUES and TABLE may run, with no INTO and no data change in WITH"}
	}
	if stmt.Locks {
		return Reach{}, &Refusal{"statement locks rows: leave out FOR UPDATE and FOR SHARE"}
	}
	roots := []ref{{kind: implicitCasts}}
	for _, name := range stmt.Names {
		roots = append(roots, ref{kind: named, name: name})
	}
	return g.search(ctx, db, roots)
}

// search goes breadth first, so that a level costs at most one query for each kind of object.
func (g *Guard) search(ctx context.Context, db Querier, level []ref) (Reach, error) {
	var reach Reach
	via := map[ref]string{} // for all that was reached, the outermost object on the way
	for len(level) > 0 {
		objects, err := g.describe(ctx, db, level)
		if err != nil {
			return Reach{}, err
		}
		var next []ref
		for _, r := range level {
			o := objects[r]
			if o.fault != "" {
				return Reach{}, refuse(o, via[r])
			}
			reach.Filtered = reach.Filtered || o.filtered
			for _, use := range o.uses {
				if _, seen := via[use]; !seen {
					via[use], next = cmp.Or(via[r], o.label), append(next, use)
				}
			}
		}
		if len(via) > maxReach {
			return Reach{}, &Refusal{fmt.Sprintf("statement reaches more than %d database objects, too many to check", maxReach)}
		}
		level = next
	}
	return reach, nil
}

func refuse(o *object, via string) *Refusal {
	if via == "" || via == o.label {
		return &Refusal{fmt.Sprintf("%s %s; write the query without it", o.label, o.fault)}
	}
	return &Refusal{fmt.Sprintf("%s may reach %s, which %s; write the query without %[1]s", via, o.label, o.fault)}
}

// describe returns an object for every ref, from the memo or else the catalog.
func (g *Guard) describe(ctx context.Context, db Querier, refs []ref) (map[ref]*object, error) {
	objects := make(map[ref]*object, len(refs))
	missing := map[kind][]ref{}
	for _, r := range refs {
		var known bool
		if objects[r], known = g.memo.Get(r); !known {
			missing[r.kind] = append(missing[r.kind], r)
		}
	}
	for kind, batch := range missing {
		found, err := lookUp(ctx, db, kind, batch)
		if err != nil {
			return nil, err
		}
		for i, r := range batch {
			objects[r] = judge(r, found[i])
			g.memo.Add(r, objects[r])
		}
	}
	return objects, nil
}

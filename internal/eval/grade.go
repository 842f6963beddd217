package eval

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"pgjury/ensemble"
	"pgjury/internal/sqltext"
)

// A grader knows the right rows for one case.
type grader struct {
	*Case
	database string // the case's own, or a scratch copy
	conn     *pgconn.PgConn
	timeout  time.Duration
	right    []ensemble.Digest
	outcomes map[string]Outcome // by SQL
}

// withGrader readies the case's database for as long as work takes. Errors name the case.
func (b *Bench) withGrader(ctx context.Context, c *Case, work func(*grader) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", c.Position, err)
		}
	}()
	g := &grader{Case: c, database: cmp.Or(b.database, c.Database), timeout: b.timeout, outcomes: map[string]Outcome{}}
	if g.database == "" {
		return errors.New("the case names no database, so --backend must")
	}
	if len(c.SetUp) > 0 {
		var drop func() error
		if g.database, drop, err = b.scratch(ctx, g.database, c.SetUp); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, drop()) }()
	}
	if g.conn, err = b.connect(ctx, g.database, nil, nil); err != nil {
		return err
	}
	defer g.conn.Close(ctx)
	for _, sql := range c.Gold {
		rows, err := g.run(ctx, sql)
		if err != nil {
			return fmt.Errorf("the gold query failed: %w", err)
		}
		g.right = append(g.right, rows)
	}
	if c.Kind == Failure {
		if _, err := g.run(ctx, c.SQL); err == nil {
			return errors.New("the failing query does not fail: give it a complaint if its rows are wrong")
		}
	}
	return work(g)
}

func (g *grader) run(ctx context.Context, sql string) (ensemble.Digest, error) {
	begin := fmt.Sprint("BEGIN READ ONLY; SET LOCAL standard_conforming_strings = on; SET LOCAL statement_timeout = ", g.timeout.Milliseconds())
	if err := g.conn.Exec(ctx, begin).Close(); err != nil {
		return ensemble.Digest{}, err
	}
	rows, err := g.digest(g.conn.ExecParams(ctx, sql, nil, nil, nil, nil))
	return rows, cmp.Or(g.conn.Exec(ctx, "ROLLBACK").Close(), err)
}

func (g *grader) grade(rows ensemble.Digest) Outcome {
	switch {
	case !g.graded():
		return Ungraded
	case slices.Contains(g.right, rows):
		return Right
	}
	return Wrong
}

// gradeSQL runs again what an agent submitted. The guard has passed it, unless it is a write to fix.
func (g *grader) gradeSQL(ctx context.Context, sql string) (Outcome, error) {
	if outcome, ok := g.outcomes[sql]; ok {
		return outcome, nil
	}
	if len(g.right) == 0 || g.SQL != "" && !sqltext.LooksLikeRead(g.SQL) {
		return g.grade(ensemble.Digest{}), nil
	}
	rows, err := g.run(ctx, sql)
	if _, failed := errors.AsType[*pgconn.PgError](err); failed {
		return Wrong, nil
	}
	g.outcomes[sql] = g.grade(rows)
	return g.outcomes[sql], err
}

// digest keeps of a result what counts for this case.
func (g *grader) digest(result *pgconn.ResultReader) (ensemble.Digest, error) {
	var hasher ensemble.Hasher
	seen := map[ensemble.Digest]bool{}
	for result.NextRow() {
		row := slices.Clone(result.Values())
		for i, value := range row {
			row[i] = normal(value)
		}
		if g.AsSet {
			var single ensemble.Hasher
			row = [][]byte{fmt.Appendf(nil, "%#v", row)}
			if single.Add(row); seen[single.Sum()] {
				continue
			}
			seen[single.Sum()] = true
		}
		hasher.Add(row)
	}
	sum := hasher.Sum()
	if !g.Ordered {
		sum.Sequence = 0
	}
	_, err := result.Close()
	return sum, err
}

var (
	fraction = regexp.MustCompile(`^-?\d+(\.\d+(e[-+]\d+)?|e[-+]\d+)$`)
	whole    = regexp.MustCompile(`^(-?\d+)\.0+$`)
	moment   = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?: 00:00:00|( [\d:.]+))(?:[-+][\d:]+)?$`)
)

// normal ignores decimals after a number's sixth digit, and whether a point in time is a date or has a zone.
func normal(value []byte) []byte {
	switch {
	case !bytes.ContainsAny(value, ".e:"):
		return value
	case whole.Match(value):
		return whole.ReplaceAll(value, []byte("$1"))
	case fraction.Match(value):
		n, _ := strconv.ParseFloat(string(value), 64)
		if math.Abs(n) >= 1e5 {
			n = math.Round(n)
		} else {
			n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'e', 5, 64), 64)
		}
		return strconv.AppendFloat(nil, n, 'f', -1, 64)
	}
	return moment.ReplaceAll(value, []byte("$1$2"))
}

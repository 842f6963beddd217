package nl

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"time"

	"pgjury/cache"
	"pgjury/internal/sqltext"
	"pgjury/wire"
)

var tempSchema = regexp.MustCompile(`pg_temp_\d+,`)

// familyOf names a kind of failing statement, for as long as its names may mean the same.
func (c *client) familyOf(v view, sql, code string) string {
	return digest(c.service.config.Backend, v.database, v.role, tempSchema.ReplaceAllString(v.searchPath, ""), sqltext.Family(sql), code)
}

func digest(parts ...any) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%#v", parts)))
}

// A recipe is a repair in the form in which it is stored for approval: a
// template for one shape of statement, or else SQL for one text.
type recipe struct {
	For      string            // a digest of that shape or text
	Template *sqltext.Template `json:",omitempty"`
	SQL      string            `json:",omitempty"`
}

func (r remedy) toRecipe(failed string) string {
	stored := recipe{For: digest(sqltext.ShapeOf(failed).Key), Template: r.template}
	if r.only != "" {
		stored = recipe{For: digest(failed), SQL: r.statement.SQL}
	}
	data, _ := json.Marshal(stored)
	return string(data)
}

// reviewed returns the approved fix for this very shape or else, if one of its family was rejected, none at all.
func (c *client) reviewed(ctx context.Context, s *scope, j job, shape sqltext.Shape) (found remedy, decided bool, err error) {
	reviews := c.service.config.Store.Reviews()
	if reviews == nil || len(*reviews) == 0 {
		return found, false, nil
	}
	for _, fix := range (*reviews)[c.familyOf(s.view, j.sql, j.failure.Code)] {
		var r recipe
		switch _ = json.Unmarshal([]byte(fix.Recipe), &r); {
		case fix.Review == cache.Rejected:
			found, decided = remedy{id: fix.ID, doubt: "an operator has rejected its repair"}, true
			continue
		case r.Template != nil && r.For == digest(shape.Key):
			r.SQL = r.Template.Fill(shape).SQL
		case r.For != digest(j.sql):
			continue
		}
		found, err = c.admit(ctx, s, remedy{id: fix.ID, how: "as an operator has approved", approved: true}, r.SQL)
		return found, true, err
	}
	return found, decided, nil
}

// listed returns a failure as the fix list and the log may show it, with no literal.
func (c *client) listed(s *scope, sql string, failure *wire.Error, found remedy) cache.Fix {
	fix := cache.Fix{
		Family: c.familyOf(s.view, sql, failure.Code), Database: s.database, Role: s.role, Application: c.login.application,
		Statement: "(its quotes are broken, so its literals cannot be masked)", Code: failure.Code, Message: nameOf(failure.Code),
	}
	repaired := ""
	if found.statement != nil {
		repaired, fix.Doubt, fix.Recipe = found.statement.SQL, found.doubt, found.recipe
	}
	if found.statement != nil && found.only != "" {
		fix.Doubt = strings.TrimSpace(fix.Doubt + " Approving it covers only the first statement, with its own literals.")
	}
	if fix.ID = cmp.Or(found.id, digest(fix.Family, sqltext.Family(repaired))[:12]); sqltext.Maskable(sql) {
		// With one set of placeholders, a reader sees that a literal has changed.
		mask, both := sqltext.MaskAll(found.known, sql, repaired)
		if fix.Statement, fix.Fix = oneLine(both[0]), oneLine(both[1]); !mask.Reveals(c.decode(failure.Message)) && !blamesLiteral(c.readFailure(failure)) {
			fix.Message = c.decode(failure.Message)
		}
	}
	return fix
}

// count records what was done about a failure, since most drivers hide notices.
func (c *client) count(s *scope, o outcome, r request, failure *wire.Error, found remedy, start time.Time) {
	c.service.repairs[o].Add(1)
	fix := c.listed(s, c.decode(r.Query), failure, found)
	fix.Outcome = outcomeNames[o]
	c.service.config.Store.CountFix(fix)
	level := slog.LevelInfo
	if o == refused {
		level = slog.LevelDebug
	}
	c.audit(cache.Event{Kind: "repair", Request: fix.Statement, Outcome: fix.Outcome, Detail: "fix " + fix.ID, SQL: fix.Fix},
		start, level, "sqlstate", failure.Code, "fix", fix.ID, "how", found.how, "sql", fix.Fix)
}

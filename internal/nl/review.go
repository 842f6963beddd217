package nl

import (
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

// fixID names a failing shape for as long as its names may mean the same, on any proxy.
func fixID(v view, shape sqltext.Shape, code string) string {
	return digest(v.database, v.role, tempSchema.ReplaceAllString(v.searchPath, ""), shape.Key, code)[:12]
}

func digest(parts ...any) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%#v", parts)))
}

// A recipe is a repair in the form in which it is stored for approval.
type recipe struct {
	Template  *sqltext.Template `json:",omitempty"`
	Only, SQL string            `json:",omitempty"` // if it holds for one text
}

func (r remedy) toRecipe() string {
	stored := recipe{Template: r.template}
	if r.only != "" {
		stored = recipe{Only: r.only, SQL: r.statement.SQL}
	}
	data, _ := json.Marshal(stored)
	return string(data)
}

// reviewed returns what an operator has decided about the statement, if anything.
func (c *client) reviewed(ctx context.Context, s *scope, j job, id string, shape sqltext.Shape) (found remedy, decided bool, err error) {
	reviews := c.service.config.Store.Reviews()
	if reviews == nil {
		return found, false, nil
	}
	text, decided := (*reviews)[id]
	var r recipe
	switch {
	case !decided:
		return found, false, nil
	case json.Unmarshal([]byte(text), &r) != nil:
		return remedy{doubt: "an operator has rejected its repair"}, true, nil
	case r.Template != nil:
		r.SQL = r.Template.Fill(shape).SQL
	case r.Only != j.sql:
		return found, false, nil
	}
	found, err = c.admit(ctx, s, remedy{how: "as an operator has approved", approved: true}, r.SQL)
	return found, true, err
}

// doubtIfUnreviewed keeps a repair from being applied while it may have been rejected.
func (s *Service) doubtIfUnreviewed(found remedy) remedy {
	if found.statement != nil && s.config.Store.Reviews() == nil {
		found.doubt, found.blocked = "It was not applied: the proxy has not been able to read its store.", true
	}
	return found
}

var quotedText = regexp.MustCompile(`"[^"]*"|'[^']*'`)

// count records what was done about a failure, since most drivers hide notices. No literal is kept.
func (c *client) count(s *scope, o outcome, failure *wire.Error, found remedy, start time.Time) {
	c.service.repairs[o].Add(1)
	message := quotedText.ReplaceAllStringFunc(c.decode(failure.Message), func(quoted string) string {
		if name := strings.ToLower(strings.Trim(quoted, `"'`)); strings.Contains(strings.ToLower(found.maskedFailure), name) {
			return quoted
		}
		return `"…"`
	})
	if blamesLiteral(c.readFailure(failure)) { // the literal may hold quotes
		message = nameOf(failure.Code)
	}
	c.service.config.Store.CountFix(cache.Fix{
		ID: found.id, Database: s.database, Role: s.role, Application: c.login.application, Statement: found.maskedFailure,
		Code: failure.Code, Message: message, Fix: found.masked, Recipe: found.recipe, Outcome: outcomeNames[o],
	})
	level := slog.LevelInfo
	if o == refused {
		level = slog.LevelDebug
	}
	c.audit(cache.Event{Kind: "repair", Request: found.maskedFailure, Outcome: outcomeNames[o], Detail: "fix " + found.id, SQL: found.masked},
		start, level, "sqlstate", failure.Code, "fix", found.id, "how", found.how, "sql", found.masked)
}

package sqltext

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	pgquery "github.com/pganalyze/pg_query_go/v6"
)

const (
	maxBytes = 1 << 20
	// The C parser recurses without checking its stack.
	maxDepth = 2000
)

// A Statement is one parsed SQL statement.
type Statement struct {
	SQL     string // without comments, outer white space or semicolon
	Write   bool   // it is anything but a plain SELECT, VALUES or TABLE
	Locks   bool   // it has FOR UPDATE or the like, at any level
	Ordered bool   // it has ORDER BY at the top level
	Names   []Name // what a read mentions, sorted

	Sources      []Source
	With         []string   // the names of its common table expressions
	Columns      [][]string // dotted names, which may end in "*"
	JoinsBlindly bool       // a join is NATURAL or has an alias, and so uses columns unnamed
}

// A Source is a table in FROM.
type Source struct {
	Schema, Name string
	Alias        string // or else its Name
	Renames      bool   // its alias has a list of columns
}

// Parse parses exactly one statement, by the grammar of PostgreSQL 17.
func Parse(sql string) (*Statement, error) {
	if len(sql) > maxBytes {
		return nil, fmt.Errorf("statement is too long: %d bytes, and the limit is %d", len(sql), maxBytes)
	}
	ts := Lex(sql).Trim()
	if ts.depth() > maxDepth {
		return nil, fmt.Errorf("statement is nested too deeply: the limit is %d chained words, operators and brackets", maxDepth)
	}
	// What is parsed is the very text that will be sent.
	s := &Statement{SQL: ts.Join(sql, func(t Token) string { return t.Text })}
	if err := checkEncoding(sql); err != nil {
		return nil, err
	}
	tree, err := parseTree(s.SQL)
	if err != nil {
		return nil, err
	}
	stmts := tree.list("stmts")
	if len(stmts) != 1 {
		return nil, fmt.Errorf("expected one statement, found %d", len(stmts))
	}
	s.Names = ts.callsOnOlderServers()
	s.read(asNode(stmts[0]).child("stmt"))
	return s, nil
}

func checkEncoding(sql string) error {
	if strings.Contains(sql, "\x00") {
		return errors.New("statement contains a NUL byte")
	}
	if !utf8.ValidString(sql) {
		return errors.New("statement is not valid UTF-8")
	}
	return nil
}

// depth bounds the height of the parse tree from above. Any word or operator
// may add a level, but the items of a list stand side by side.
func (ts Tokens) depth() int {
	type bracket struct{ spine, item, inner, tallest int }
	stack := []bracket{{}}
	height := 0
	for i, t := range ts {
		if ts.Is(i, "(", "[") {
			stack = append(stack, bracket{})
			height = max(height, len(stack))
			continue
		}
		top := &stack[len(stack)-1]
		switch {
		case ts.Is(i, ")", "]") && len(stack) > 1:
			closed := *top
			stack = stack[:len(stack)-1]
			top = &stack[len(stack)-1]
			top.item, top.inner = top.item+1, max(top.inner, closed.spine+closed.tallest)
		case ts.Is(i, ","):
			top.item, top.inner = 0, 0
		case ts.Is(i, "union", "intersect", "except", "atomic"): // these nest across commas
			top.spine++
		case t.Kind == Symbol:
			top.item += len(t.Text) // +-+- is four operators
		case t.Kind == Word:
			top.item++
		}
		top.tallest = max(top.tallest, top.item+top.inner)
		height = max(height, top.spine+top.tallest)
	}
	return height
}

// A node is an object of the parse tree. Its JSON form is quicker to decode
// and to walk than the protobuf one.
type node map[string]any

func parseTree(sql string) (node, error) {
	text, err := pgquery.ParseToJSON(sql)
	if err != nil {
		return nil, err
	}
	var tree node
	if err := json.Unmarshal([]byte(text), &tree); err != nil {
		return nil, fmt.Errorf("cannot read the parse tree: %w", err)
	}
	return tree, nil
}

func asNode(v any) node              { n, _ := v.(map[string]any); return n }
func (n node) child(key string) node { return asNode(n[key]) }
func (n node) list(key string) []any { l, _ := n[key].([]any); return l }
func (n node) text(key string) string {
	s, _ := n[key].(string)
	return s
}

// walk visits every node below n with the key that holds it: its type, or its
// field's name where the field can have only one type.
func walk(n node, visit func(key string, n node)) {
	for key, v := range n {
		if child := asNode(v); child != nil {
			visit(key, child)
			walk(child, visit)
		}
		items, _ := v.([]any)
		for _, item := range items {
			walk(asNode(item), visit)
		}
	}
}

package knowledge

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pgjury/internal/sqltext"
)

const (
	wholeSection = 1 << 10 // bytes, up to which all that is under a heading is one note
	maxEntry     = 8 << 10
)

var (
	headingLine  = regexp.MustCompile(`^ {0,3}(#{1,6})\s+(.*?)[\s#]*$`)
	itemLine     = regexp.MustCompile(`^([-*+|]|\d+[.)])\s`)
	fenceLine    = regexp.MustCompile("^\\s*(```|~~~)")
	questionLine = regexp.MustCompile(`(?i)^\s*--\s*nl\s*:(.*)`)
	commentLine  = regexp.MustCompile(`^\s*--(.*)`)
)

// A passage is some lines of a file.
type passage struct {
	line int
	text string
}

// A section is a heading, after those above it, and the paragraphs and list items under it.
type section struct {
	heading  string
	passages []passage
}

func sections(markdown string) []section {
	all := []section{{}}
	fenced, open, outline := false, false, [6]string{}
	for n, line := range strings.Split(markdown, "\n") {
		last := &all[len(all)-1]
		isFence := fenceLine.MatchString(line)
		switch heading := headingLine.FindStringSubmatch(line); {
		case !fenced && heading != nil:
			depth := len(heading[1])
			outline[depth-1] = heading[2]
			clear(outline[depth:])
			path := slices.DeleteFunc(slices.Clone(outline[:]), func(title string) bool { return title == "" })
			all, open = append(all, section{heading: strings.Join(path, ": ")}), false
		case !fenced && strings.TrimSpace(line) == "":
			open = false
		case len(last.passages) > 0 && (fenced || isFence || open && !itemLine.MatchString(line)): // code belongs to the text before it
			if p := &last.passages[len(last.passages)-1]; len(p.text) <= maxEntry {
				p.text += "\n" + strings.TrimRight(line, " \t")
			}
		default:
			last.passages, open = append(last.passages, passage{n + 1, strings.TrimSpace(line)}), true
		}
		fenced = fenced != isFence
	}
	return all
}

// notes returns the section as one passage if it is short, each with the heading.
func (s section) notes() (notes []passage) {
	var texts []string
	for _, p := range s.passages {
		if texts = append(texts, p.text); s.heading != "" {
			p.text = s.heading + ": " + p.text
		}
		notes = append(notes, p)
	}
	if whole := strings.Join(texts, "\n"); s.heading != "" && len(notes) > 1 && len(whole) <= wholeSection {
		return []passage{{notes[0].line, s.heading + ": " + whole}}
	}
	return notes
}

// Questions calls add for each "-- nl: question" of a .sql file, with the SQL
// under it. It returns the line at which it stopped.
func Questions(text string, add func(line int, question string, sql *sqltext.Statement) error) (line int, err error) {
	var asked []passage // several may share their SQL
	var sql strings.Builder
	finish := func() error {
		defer func() { asked = nil; sql.Reset() }()
		if asked == nil {
			if line = 1; len(sqltext.Lex(sql.String())) > 0 {
				return errors.New("SQL must come after a line such as -- nl: how many orders are there?")
			}
			return nil
		}
		line = asked[0].line
		statement, err := checked(sql.String())
		for _, question := range asked {
			if question.text = strings.TrimSpace(question.text); err == nil && question.text == "" {
				return errors.New("the question is empty")
			} else if err == nil {
				err = add(question.line, question.text, statement)
			}
		}
		return err
	}
	for n, text := range strings.Split(text, "\n") {
		if question := questionLine.FindStringSubmatch(text); question != nil {
			if sql.Len() > 0 {
				if err := finish(); err != nil {
					return line, err
				}
			}
			asked = append(asked, passage{n + 1, question[1]})
		} else if more := commentLine.FindStringSubmatch(text); more != nil && asked != nil && sql.Len() == 0 {
			if question := &asked[len(asked)-1]; len(question.text) <= maxEntry {
				question.text += " " + strings.TrimSpace(more[1])
			}
		} else {
			sql.WriteString(text + "\n")
		}
	}
	err = finish()
	return line, err
}

func checked(sql string) (*sqltext.Statement, error) {
	statement, err := sqltext.Parse(sqltext.PlainSpaces(sql))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the question's SQL: %w", err)
	case statement.Write || statement.Locks || sqltext.Parameters(statement.SQL) != nil:
		return nil, errors.New("the question's SQL must be a read, with no parameters")
	}
	return statement, nil
}

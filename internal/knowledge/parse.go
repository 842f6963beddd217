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

// A block of a .sql file is some questions, and the SQL that they share.
type block struct {
	questions []passage
	sql       []string
}

// blocks starts with what comes before the first question.
func blocks(text string) []block {
	all := []block{{sql: []string{""}}}
	for n, line := range strings.Split(text, "\n") {
		last := &all[len(all)-1]
		switch question, more := questionLine.FindStringSubmatch(line), commentLine.FindStringSubmatch(line); {
		case question != nil && last.sql != nil:
			all = append(all, block{questions: []passage{{n + 1, question[1]}}})
		case question != nil:
			last.questions = append(last.questions, passage{n + 1, question[1]})
		case more == nil || last.sql != nil:
			last.sql = append(last.sql, line)
		case len(last.questions[len(last.questions)-1].text) <= maxEntry:
			last.questions[len(last.questions)-1].text += " " + strings.TrimSpace(more[1])
		}
	}
	return all
}

// Questions calls add for each "-- nl: question" of a .sql file, with the SQL
// under it. With an error it returns the line of the question.
func Questions(text string, add func(line int, question string, sql *sqltext.Statement) error) (line int, err error) {
	all := blocks(text)
	if len(sqltext.Lex(strings.Join(all[0].sql, "\n"))) > 0 {
		return 1, errors.New("SQL must come after a line such as -- nl: how many orders are there?")
	}
	for _, b := range all[1:] {
		statement, err := checked(strings.Join(b.sql, "\n"))
		for _, question := range b.questions {
			if question.text = strings.TrimSpace(question.text); question.text == "" {
				err = errors.New("the question is empty")
			} else if err == nil {
				err = add(question.line, question.text, statement)
			}
			if err != nil {
				return question.line, err
			}
		}
	}
	return 0, nil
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

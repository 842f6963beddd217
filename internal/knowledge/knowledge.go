// Package knowledge holds what a team knows about its data: notes in Markdown,
// and questions with SQL that someone has checked.
package knowledge

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"pgjury/internal/sqltext"
	"pgjury/internal/words"
)

// A Base is the contents of a folder at one time. A nil Base is empty.
type Base struct {
	Version string // changes when the files do
	Entries []*Entry

	index words.Index[*Entry]
	exact map[string][]*Entry
}

// An Entry is a note or, if it has a Statement, a question.
type Entry struct {
	Position  string // FILE:LINE
	Database  string // the only one that it is about, or ""
	Text      string
	Statement *sqltext.Statement

	always  bool
	heading []string // its terms
	length  int      // in terms
}

func (b *Base) add(e *Entry, heading string) {
	const headingWeight = 3
	b.Entries, e.heading, e.length = append(b.Entries, e), words.Terms(heading), len(words.Terms(e.Text))
	b.index.AddText(e, e.Text, 1)
	b.index.AddText(e, heading, headingWeight)
	if e.Statement != nil {
		b.exact[fold(e.Text)] = append(b.exact[fold(e.Text)], e)
	}
}

// fold keeps of a question what must be equal in an exact match.
func fold(question string) string {
	return strings.TrimRight(strings.ToLower(strings.Join(strings.Fields(question), " ")), "?.!;？。 ")
}

func (e *Entry) about(database string) bool { return e.Database == "" || e.Database == database }

// Exact returns the entries that ask the question, the database's own first.
func (b *Base) Exact(database, question string) []*Entry {
	if b == nil {
		return nil
	}
	found := slices.DeleteFunc(slices.Clone(b.exact[fold(question)]), func(e *Entry) bool { return !e.about(database) })
	slices.SortStableFunc(found, func(x, y *Entry) int { return len(y.Database) - len(x.Database) })
	return found
}

// The most that a model is shown for one question, apart from the notes that it always gets.
const maxNotes, maxQuestions = 3, 2

// Relevant returns the notes, and the usable questions, that share rare words
// with a question. The best come last, where a model heeds them most.
// A few words that the schema has anyway, such as "customer", are not enough for a note.
func (b *Base) Relevant(database, question string, inSchema func(term string) bool, usable func(*Entry) bool) (notes, questions []*Entry) {
	if b == nil {
		return nil, nil
	}
	const enough = 3
	scores, evidence := map[*Entry]float64{}, map[*Entry]int{}
	for _, term := range words.Terms(question) {
		for e, hit := range b.index.Find(term, len(b.Entries)) {
			scores[e] += hit / math.Pow(float64(1+e.length), 0.25) // a long text shares words by chance
			if evidence[e]++; !inSchema(term) || slices.Contains(e.heading, term) {
				evidence[e] += enough
			}
		}
	}
	pick := func(most int, suits func(*Entry) bool) []*Entry {
		ranked := slices.DeleteFunc(slices.Clone(b.Entries), func(e *Entry) bool { return scores[e] == 0 || !e.about(database) || !suits(e) })
		slices.SortStableFunc(ranked, func(x, y *Entry) int { return cmp.Compare(scores[y], scores[x]) })
		n := 0
		for n < min(most, len(ranked)) && scores[ranked[n]] >= scores[ranked[0]]/2 {
			n++
		}
		slices.Reverse(ranked[:n])
		return ranked[:n]
	}
	notes = slices.DeleteFunc(slices.Clone(b.Entries), func(e *Entry) bool { return !e.always || !e.about(database) })
	notes = append(notes, pick(maxNotes, func(e *Entry) bool { return e.Statement == nil && !e.always && evidence[e] >= enough })...)
	return notes, pick(maxQuestions, func(e *Entry) bool { return e.Statement != nil && usable(e) })
}

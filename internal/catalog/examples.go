package catalog

import (
	"slices"
	"strings"
)

// An Example is a made-up question about the schema, and the SQL for it. That
// is "" if the schema cannot answer, and Reason then says why.
type Example struct{ Question, SQL, Reason string }

// A pattern makes an Example. In its texts, T stands for a table, A for a text
// column of it, N and M for numbers, C for a table that refers to it, C.F = T.K
// for how, and B for another column of C.
type pattern struct{ question, sql string }

// A small model follows examples far better than rules, and those on the real
// tables far better than others. The last ones weigh most.
var patterns = []pattern{
	{"List the {A} of every {T}, in ascending order of {N}.", "SELECT {A} FROM {T} ORDER BY {N}"},
	{"Remove every {T} with no {A}.", "DELETE FROM {T} WHERE {A} IS NULL"},
	{"What are the different {A} of {T}?", "SELECT DISTINCT {A} FROM {T}"},
	{"What are the {A} and {M} of the {T} with the greatest {N}?", "SELECT {A}, {M} FROM {T} ORDER BY {N} DESC LIMIT 1"},
	{"What is the lowest {N} of the {T} with {M} above 20?", "SELECT min({N}) FROM {T} WHERE {M} > 20"},
	{"Show the {B} of each {C} and the {A} of its {T}.", "SELECT {C}.{B}, {T}.{A} FROM {C} JOIN {T} ON {C}.{F} = {T}.{K}"},
	{"Show each {T}'s {A} and its number of {C}.", "SELECT {T}.{A}, count(*) FROM {T} JOIN {C} ON {C}.{F} = {T}.{K} GROUP BY {T}.{K}, {T}.{A}"},
	{"How many {T} have no {C}?", "SELECT count(*) FROM {T} WHERE {K} NOT IN (SELECT {F} FROM {C} WHERE {F} IS NOT NULL)"},
	{"What is the {A} of the {T} with the most {C}?", "SELECT {T}.{A} FROM {T} JOIN {C} ON {C}.{F} = {T}.{K} GROUP BY {T}.{K}, {T}.{A} ORDER BY count(*) DESC LIMIT 1"},
	{"Give the {A} of the {T} with more than one {C}.", "SELECT {T}.{A} FROM {T} JOIN {C} ON {C}.{F} = {T}.{K} GROUP BY {T}.{K}, {T}.{A} HAVING count(*) > 1"},
	{"Which {A} is the most common among {T}?", "SELECT {A} FROM {T} GROUP BY {A} ORDER BY count(*) DESC LIMIT 1"},
	{"Which {A} is shared by at least three {T}?", "SELECT {A} FROM {T} GROUP BY {A} HAVING count(*) >= 3"},
	{"For each {A}, how many {T} are there?", "SELECT {A}, count(*) FROM {T} GROUP BY {A}"},
}

// strangers are questions that few databases can answer, by the word that would show otherwise.
var strangers = []struct{ word, question, reason string }{
	{"planet", "Why do planets have rings?", "no table is about planets."},
	{"shoe", "What is the shoe size of each {T}?", "no column holds a shoe size."},
}

// examples fills in each pattern that some table suits, taking the tables in turn.
func examples(shown []excerpt) (all []Example) {
	for i, p := range patterns {
		var suited []map[string]string
		for _, e := range shown {
			if names := e.names(shown, i); p.suits(names) {
				suited = append(suited, names)
			}
		}
		if len(suited) > 0 {
			names := suited[i%len(suited)]
			all = append(all, Example{Question: fill(p.question, names, spoken), SQL: fill(p.sql, names, strings.Clone)})
		}
	}
	for i, s := range strangers {
		if len(shown) > 0 && !slices.ContainsFunc(shown, func(e excerpt) bool { return strings.Contains(strings.ToLower(e.render(noExamples)), s.word) }) {
			question := fill(s.question, map[string]string{"{T}": shown[0].name}, spoken)
			all = slices.Insert(all, min(1+3*i, len(all)), Example{Question: question, Reason: s.reason})
		}
	}
	return all
}

var placeholders = []string{"{T}", "{A}", "{N}", "{M}", "{C}", "{B}", "{F}", "{K}"}

func (p pattern) suits(names map[string]string) bool {
	return !slices.ContainsFunc(placeholders, func(key string) bool { return strings.Contains(p.sql, key) && names[key] == "" })
}

// names picks what the placeholders stand for in e. The choice varies with turn.
func (e excerpt) names(shown []excerpt, turn int) map[string]string {
	names := map[string]string{"{T}": e.name}
	pick := func(key string, turn int, suits func(*column) bool) {
		if all := slices.DeleteFunc(slices.Clone(e.shown), func(c *column) bool { return c.inKey || !suits(c) }); len(all) > 0 {
			names[key] = all[turn%len(all)].name
		}
	}
	pick("{A}", turn/2, func(c *column) bool { return c.sampled() && !c.isJSON() })
	pick("{N}", turn, (*column).isNumber)
	pick("{M}", turn+1, (*column).isNumber)
	for _, child := range shown {
		for _, l := range child.relation.Links {
			if l.Parent == &e.relation && l.Child == &child.relation && len(l.Columns) == 1 {
				names["{C}"], names["{F}"], names["{K}"] = child.name, child.typed(l.Columns[0]), e.typed(l.Targets[0])
				names["{B}"] = child.firstOutsideKeys()
			}
		}
	}
	return names
}

func (e excerpt) firstOutsideKeys() string {
	if i := slices.IndexFunc(e.shown, func(c *column) bool { return !c.inKey }); i >= 0 {
		return e.shown[i].name
	}
	return ""
}

func (c *column) isNumber() bool {
	return slices.Contains([]string{"int", "numeric", "real", "float8"}, typeClass(c.typ))
}

// typed returns the name of a column as SQL needs it, or "" if it is not shown.
func (e excerpt) typed(bare string) string {
	if i := slices.IndexFunc(e.shown, func(c *column) bool { return c.bare == bare }); i >= 0 {
		return e.shown[i].name
	}
	return ""
}

func fill(text string, names map[string]string, spell func(string) string) string {
	var pairs []string
	for key, name := range names {
		pairs = append(pairs, key, spell(name))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// spoken turns sales."order_line" into "order line".
func spoken(name string) string {
	return strings.NewReplacer("_", " ", `"`, "").Replace(name[strings.LastIndexByte(name, '.')+1:])
}

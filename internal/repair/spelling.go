package repair

import (
	"slices"
	"strings"
	"unicode"

	"github.com/hbollon/go-edlib"

	"pgjury/internal/repair/english"
)

// A distance says how far a name as written is from a real one.
type distance int

const (
	sameWords  distance = iota // they differ in case or underscores only
	plainSlip                  // sure enough for a rule
	likelySlip                 // sure enough if a jury agrees
	unrelated
)

// maxName is the length to which the server cuts names.
const maxName = 63

// jargon is not in the dictionary, but means something all the same.
var jargon = set(`min max src dst alt lat mon admin login logon signup signin metric metrics`)

// opposites turn a name into its contrary. Those of two slips or more, such as
// min and max or a leading un, are out of reach in any case.
var opposites = [][2]string{
	{"in", "is"}, {"un", "in"}, {"un", "up"}, {"un", "on"}, {"no", "to"}, {"no", "do"}, {"not", "now"}, {"not", "got"},
	{"non", "on"}, {"off", "of"}, {"in", "on"}, {"en", "un"}, {"de", "re"}, {"er", "ee"}, {"er", "ed"}, {"ee", "ed"},
}

// nearest returns the one name that written may stand for, within reach. A
// name of the same words beats any slip; among slips there must be no rival.
func nearest(written string, names []string, reach distance) (string, distance) {
	var same, near []string
	for _, name := range names {
		switch d := measure(written, name); {
		case d == sameWords && !slices.Contains(same, name):
			same = append(same, name)
		case d != sameWords && d != unrelated && !slices.Contains(near, name):
			near = append(near, name)
		}
	}
	if same != nil {
		near = same
	}
	if len(near) != 1 || near[0] == written || measure(written, near[0]) > reach {
		return "", unrelated
	}
	return near[0], measure(written, near[0])
}

func measure(written, name string) distance {
	if gap := len(written) - len(name); gap > 4 || gap < -4 || len(written) > maxName || name == "" {
		return unrelated
	}
	if strings.EqualFold(written, name) {
		return sameWords
	}
	a, b := words(written), words(name)
	// A leading or trailing underscore marks a name as another one.
	if !slices.Equal(numbers(written), numbers(name)) || strings.Trim(written, "_") != written || strings.Trim(name, "_") != name {
		return unrelated
	}
	if len(a) > 0 && strings.Join(a, "") == strings.Join(b, "") {
		return sameWords
	}
	if len(a) != len(b) || len(a) == 0 {
		return unrelated
	}
	total := sameWords
	for i := range a {
		total += measureWord(a[i], b[i])
	}
	return min(total, unrelated)
}

func numbers(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsDigit(r) })
}

// words splits snake_case, camelCase and "spaced names", in lower case.
func words(name string) []string {
	var b strings.Builder
	previous := '_'
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(b.String(), func(r rune) bool { return r == '_' || r == ' ' })
}

func measureWord(written, word string) distance {
	switch {
	case written == word:
		return sameWords
	case isPlural(written, word), isPlural(word, written):
		return plainSlip
	case isOpposite(written, word), isOpposite(word, written):
		return unrelated
	}
	s := findSlip(written, word)
	// In userpid the letter before id is the last of a word.
	if strings.HasSuffix(written, "id") && strings.HasSuffix(word, "id") {
		s = findSlip(written[:len(written)-2], word[:len(word)-2])
	}
	// Whoever writes a real word is taken to mean it: roles and rules, started and starred.
	if s.distance() == unrelated || jargon[written] || english.IsWord(written) {
		return unrelated
	}
	return s.distance()
}

// differInNumber reports whether some word is singular in one name and plural in the other.
func differInNumber(a, b string) bool {
	return slices.ContainsFunc(words(a), func(x string) bool {
		return !slices.Contains(words(b), x) && slices.ContainsFunc(words(b), func(y string) bool { return isPlural(x, y) || isPlural(y, x) })
	})
}

// isStumble reports whether written has just the letters of name, but for two
// swapped or one doubled. Nobody chooses such a name for something else.
func isStumble(written, name string) bool {
	kind := findSlip(strings.Join(words(written), ""), strings.Join(words(name), "")).kind
	return kind == swapped || kind == doubled
}

func isPlural(plural, word string) bool {
	stem, endsInY := strings.CutSuffix(word, "y")
	ending, ok := strings.CutPrefix(plural, stem)
	if endsInY {
		return ok && len(word) > 3 && (ending == "ies" || ending == "ys")
	}
	return ok && len(word) > 2 && (ending == "s" || ending == "es" && strings.ContainsAny(word[len(word)-1:], "sxh"))
}

func isOpposite(a, b string) bool {
	for i := range len(a) {
		for _, pair := range opposites {
			if strings.HasPrefix(a[i:], pair[0]) && strings.HasPrefix(b, a[:i]) && b[i:] == pair[1]+a[i+len(pair[0]):] {
				return true
			}
		}
	}
	return false
}

type slipKind int

const (
	noSlip slipKind = iota
	swapped
	doubled // or a double letter written once
	dropped
	added
	changed
)

// A slip is the one edit between a word as written and as it should be.
type slip struct {
	kind        slipKind
	first, last bool // which letter it is at
	length      int  // of the right word
}

func findSlip(written, word string) slip {
	a, b := []rune(written), []rune(word)
	if gap := len(a) - len(b); gap < -1 || gap > 1 || edlib.OSADamerauLevenshteinDistance(written, word) != 1 {
		return slip{}
	}
	at, longer := 0, a
	for at < min(len(a), len(b)) && a[at] == b[at] {
		at++
	}
	if len(b) > len(a) {
		longer = b
	}
	s := slip{first: at == 0, last: at == len(longer)-1, length: len(b)}
	switch {
	case len(a) == len(b) && !s.last && a[at+1] != b[at+1]:
		s.kind = swapped
	case len(a) == len(b):
		s.kind = changed
	case !s.first && longer[at] == longer[at-1]:
		s.kind = doubled
	case len(a) < len(b):
		s.kind = dropped
	default:
		s.kind = added
	}
	return s
}

// distance is wary of a first or last letter and of short words, where one
// letter is often the meaning: fname and lname, posx and posy, pid and cid.
func (s slip) distance() distance {
	switch {
	case s.kind == swapped && s.length > 2, s.kind == doubled && s.length > 3:
		return plainSlip
	case s.kind == noSlip, s.length < 4, s.first, s.last && s.kind != dropped:
		return unrelated
	case s.length == 4 && (s.kind == changed || s.last):
		return likelySlip
	}
	return plainSlip
}

// keywords leaves out OR and UNION: they add rows, and an injection misspells them to get past a filter.
var keywords = strings.Fields(`select distinct from where group order by having limit offset join inner left right
	full outer cross natural on using intersect except with as and not in is null like ilike between exists
	case when then else end asc desc nulls first last over partition interval all`)

// foreignWords lie near a keyword, but mean something else in another dialect,
// or lie as near to both ASC and DESC.
var foreignWords = set(`rlike unlike minus anti semi asof top dsc esc dasc aesc`)

// keywordsNear lists the keywords that word may be a slip for.
func keywordsNear(word string) (near []string) {
	if reserved[word] || foreignWords[word] || slices.Contains(keywords, word) {
		return nil
	}
	for _, keyword := range keywords {
		s := findSlip(word, keyword)
		if s.kind == swapped || s.kind == doubled || s.kind == dropped && s.length > 2 || s.kind != noSlip && s.length > 3 && !s.first {
			near = append(near, keyword)
		}
	}
	// Either would fit, with opposite effect.
	if slices.Contains(near, "like") && slices.Contains(near, "ilike") {
		return nil
	}
	return near
}

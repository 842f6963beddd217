package nl

import (
	"regexp"
	"strings"

	"pgjury/internal/sqltext"
	"pgjury/internal/words"
)

// An exchange is a question, with those that it followed up on, and the SQL that answered it.
type exchange struct {
	question  string
	statement *sqltext.Statement // nil if there was no answer
}

// conversation is what a follow-up builds on.
type conversation struct {
	role string
	last exchange

	// Asking the same again, after a timeout say, must not follow up on itself.
	typed  string
	before exchange
}

const wordEnd = `([^\pL\pN'’-]|$)`

var (
	opensFollowUp = regexp.MustCompile(`(?i)^(\.\.\.|…|no\s*[,:!]|(now|nope|not|and|but|also|only|just|instead|same|then|ok|okay|actually|again|` +
		`(what|how) about|(ex|in)clud(e|ing)|except|without)` + wordEnd + `)`)
	// These make a follow-up only of a few words, too few to say what they are about.
	opensFragment = regexp.MustCompile(`(?i)^(by|per|for|in|from|with|since|before|after|sort(ed)?|order(ed)? by|group(ed)? by|split|break|limit|filter|add)` +
		wordEnd + `|^top \d+[?.!]*$`)
	asksItself = regexp.MustCompile(`(?i)\b(what|which|who|whom|how|when|where|why)\b`)
	pointsBack = regexp.MustCompile(`\b(those|these|them|that|it|the same|instead|as well|too)[?.!]*$|(?i:\b(of|among|sort|show|break|split|group)) (those|these|them|that|it)\b`)
)

const fragmentWords, shortWords = 5, 9

// followsUp goes by wording, so that a question which stands alone is never coloured by the last.
func followsUp(question string) bool {
	return opensFollowUp.MatchString(question) || opensFragment.MatchString(question) && isFragment(question) ||
		len(strings.Fields(question)) <= shortWords && pointsBack.MatchString(question)
}

func isFragment(text string) bool {
	return len(strings.Fields(text)) <= fragmentWords && !asksItself.MatchString(text)
}

// open returns the job for a question that the role has typed.
func (c *conversation) open(role, typed string, standsAlone bool) job {
	if c.role != role {
		*c = conversation{role: role}
	}
	if typed != c.typed {
		c.typed, c.before = typed, c.last
	}
	if c.before.question == "" || standsAlone || !followsUp(typed) {
		c.last = exchange{question: typed} // even if it gets no answer, the next may put it right
		return job{question: typed}
	}
	return job{question: extend(c.before.question, typed), earlier: c.before}
}

var goesOn = regexp.MustCompile(`(?i)^(?:now,? )?((by|per|for|in|from|with|without|since|before|after) .*)`)

// extend makes one sentence where it can, since a small model overlooks a fragment that
// stands apart. It cannot if the fragment may replace a like one: "in 2023", "now in 2024".
func extend(question, followUp string) string {
	question, followUp = strings.TrimRight(question, "?."), strings.TrimLeft(followUp, ".… ")
	if m := goesOn.FindStringSubmatch(followUp); m != nil && isFragment(m[1]) && !words.Mentions(strings.ToLower(question), strings.ToLower(m[2])) {
		return question + " " + m[1]
	}
	return question + "; " + followUp
}

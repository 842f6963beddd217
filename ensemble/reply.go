package ensemble

import (
	"regexp"
	"strings"
)

// moveKind is what an agent's reply asks for.
type moveKind int

const (
	unreadable moveKind = iota
	submit
	trial
	decline
)

// move is a parsed reply. Its text is SQL, or the reason for declining.
type move struct {
	kind moveKind
	text string
}

const (
	fence = "```"
	// beforeKeyword matches the comments and brackets that may open a statement.
	beforeKeyword = `^(?:[\s(]|--[^\n]*\n|/\*.*?\*/)*`
	keyword       = `(?:select|with|insert|update|delete|merge|create|alter|drop|truncate)`
)

var (
	sqlTag    = regexp.MustCompile(`(?i)^[ \t]*(?:postgres(?:ql)?|(?:p|pg|plpg|my)?sql(?:ite)?)\b`)
	statement = regexp.MustCompile(`(?is)` + beforeKeyword + keyword + `\b`)
	// bareStatement is stricter, because "Select the rows that…" is prose.
	bareStatement = regexp.MustCompile(`(?s)` + beforeKeyword + `(?:` + strings.ToUpper(keyword) + `\s|` + keyword + `\s.*[^.:?!]$)`)

	trialComment = regexp.MustCompile(`(?i)^\s*--[ \t]*trial(?:[ \t]*\d*[ \t]*[:(][^\n]*|[ \t\r\d]*)\n`)
	trialHeading = regexp.MustCompile(`(?i)(?:^|\n)\W*trial\W*$`)
	describeLine = regexp.MustCompile("(?m)^[ \t`]*DESCRIBE:? +([^`\n]+)")
	declineLine  = regexp.MustCompile("(?m)^[ \t*#`-]*(?:UNANSWERABLE|Unanswerable)\\b[:*. \t]*(.*)$")
	choiceLetter = regexp.MustCompile(`^\W*(?i:(?:the )?(?:answer|query)(?: is)?\W+)?([AB])(?:[^\w ]|$| is (?:right|correct))`)
)

// parseReply reads an agent's move. The last block of SQL counts, since models
// draft first and conclude last.
func parseReply(reply Reply) move {
	text := strings.TrimSpace(reply.Text)
	blocks, heading, open := sqlBlocks(text)
	if reply.Truncated && (open || len(blocks) != 1) {
		return move{} // the conclusion may be in the part that was cut off
	}
	if reason := declineLine.FindStringSubmatch(text); reason != nil {
		return move{decline, strings.Trim(reason[1], "`* \r")}
	}
	if request := describeLine.FindStringSubmatch(text); request != nil {
		return move{trial, "DESCRIBE " + unescape(strings.Trim(request[1], "; \r"))}
	}
	var sql string
	switch {
	case len(blocks) > 0:
		sql = blocks[len(blocks)-1]
	case bareStatement.MatchString(text) && !strings.Contains(text, fence):
		sql, _, _ = strings.Cut(text, ";\n\n") // an explanation may follow
	}
	kind, mark := submit, trialComment.FindString(sql)
	if mark != "" || trialHeading.MatchString(heading) {
		kind = trial
	}
	if sql = strings.Trim(unescape(sql[len(mark):]), "; \t\r\n"); sql == "" {
		return move{}
	}
	return move{kind, sql}
}

// sqlBlocks returns the fenced blocks of text that hold SQL, the prose that
// leads up to the last of them, and whether a fence is left open.
func sqlBlocks(text string) (blocks []string, heading string, open bool) {
	parts := strings.Split(text, fence)
	for i := 1; i < len(parts); i += 2 {
		block := strings.TrimLeft(parts[i], "`")
		if tag := sqlTag.FindString(block); tag != "" || statement.MatchString(block) {
			blocks, heading = append(blocks, block[len(tag):]), parts[i-1]
		}
	}
	return blocks, heading, len(parts)%2 == 0
}

// loops reports whether text ends in words that it has said twice before.
func loops(text string) bool {
	const tail = 24
	text = strings.Join(strings.Fields(text), " ")
	return len(text) > tail && strings.Count(text, text[len(text)-tail:]) > 2
}

// parseChoice reads a judge's reply: 0 for query A, 1 for query B.
func parseChoice(reply Reply) (choice int, ok bool) {
	match := choiceLetter.FindStringSubmatch(reply.Text)
	if match == nil {
		return 0, false
	}
	return int(match[1][0] - 'A'), true
}

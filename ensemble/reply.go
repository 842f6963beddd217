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
	fence    = "```"
	comments = `^(?:\s|--[^\n]*\n|/\*.*?\*/)*`
)

var (
	// statement matches how SQL starts.
	statement = regexp.MustCompile(`(?is)` + comments + `[(\s]*(?:select|with|values|table|insert|update|delete|merge|create|alter|drop|truncate|grant|revoke)\b`)
	// bareStatement is stricter, because "Select the rows that…" is prose.
	bareStatement = regexp.MustCompile(`(?s)` + comments + `[(\s]*(?:(?:SELECT|WITH|INSERT|UPDATE|DELETE|MERGE|CREATE|ALTER|DROP|TRUNCATE)\s|(?:select|with|insert|update|delete)\s.*[^.:?!]$)`)
	languageTag   = regexp.MustCompile(`(?i)^[ \t]*(?:(?:postgres(?:ql)?|(?:p|pg|plpg|my)?sql(?:ite)?)\b|(\w+)[ \t]*\r?\n)`)
	trialMark     = regexp.MustCompile(`(?im)^[ \t]*(?:--[ \t]*trial\b.*|[*#]*[ \t]*trial[:* \t\r]*)$`)
	declineMark   = regexp.MustCompile(`(?m)^[ \t*#-]*(?:UNANSWERABLE|[Uu]nanswerable)\b[:*. \t]*(.*)$`)
	judgeChoice   = regexp.MustCompile(`^\W*([AB])\W*$|^\W*([AB])[.:)*\n]|(?i:query|answer(?: is)?|winner)[:* ]+([AB])\b`)
)

// parseReply reads an agent's move. The last block of SQL counts, since models
// draft first and conclude last.
func parseReply(reply Reply) move {
	text := strings.TrimSpace(reply.Text)
	blocks, lead, open := sqlBlocks(text)
	if reply.Truncated && (open || len(blocks) != 1) {
		return move{} // the conclusion may be in the part that was cut off
	}
	if reason := declineMark.FindStringSubmatch(text); reason != nil {
		return move{decline, strings.TrimSpace(reason[1])}
	}
	var sql string
	switch {
	case len(blocks) > 0:
		sql = blocks[len(blocks)-1]
	case bareStatement.MatchString(text) && !strings.Contains(text, fence):
		sql, _, _ = strings.Cut(text, ";\n\n") // an explanation may follow
	}
	kind := submit
	if trialMark.MatchString(lead) || trialMark.MatchString(sql) {
		kind = trial
	}
	if sql = strings.Trim(unescape(trialMark.ReplaceAllString(sql, "")), "; \t\r\n"); sql == "" {
		return move{}
	}
	return move{kind, sql}
}

// sqlBlocks returns the fenced blocks of text that hold SQL, the prose that
// leads up to the last of them, and whether a fence is left open.
func sqlBlocks(text string) (blocks []string, lead string, open bool) {
	parts := strings.Split(text, fence)
	for i := 1; i < len(parts); i += 2 {
		block := strings.Trim(parts[i], "`")
		tag := languageTag.FindStringSubmatch(block)
		if tag != nil && !statement.MatchString(block) {
			block = block[len(tag[0]):]
		}
		if statement.MatchString(trialMark.ReplaceAllString(block, "")) {
			blocks, lead = append(blocks, block), parts[i-1]
		}
	}
	return blocks, lead, len(parts)%2 == 0
}

// parseChoice reads a judge's reply: 0 for query A, 1 for query B.
func parseChoice(reply Reply) (choice int, ok bool) {
	match := judgeChoice.FindStringSubmatch(strings.TrimSpace(reply.Text))
	if match == nil {
		return 0, false
	}
	return int(strings.Join(match[1:], "")[0] - 'A'), true
}

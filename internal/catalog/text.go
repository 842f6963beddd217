package catalog

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// tokens estimates how many tokens a model makes of schema text.
func tokens(text string) int {
	tenths := 0
	for _, r := range text {
		if r < utf8.RuneSelf && !unicode.IsDigit(r) {
			tenths += 3
		} else {
			tenths += 10
		}
	}
	return (tenths + 9) / 10
}

func join[T any](items []T, separator string, text func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = text(item)
	}
	return strings.Join(parts, separator)
}

func breaksLine(r rune) bool { return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' }

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || breaksLine(r) }), " ")
}

// shorten makes a comment one line of bounded length.
func shorten(comment string) string {
	const maxComment = 160
	runes := []rune(oneLine(comment))
	if len(runes) > maxComment {
		return string(runes[:maxComment]) + "…"
	}
	return string(runes)
}

// escapeBreaks keeps a quoted name or literal on one line, in a spelling that
// Postgres reads as the same text.
func escapeBreaks(quoted string) string {
	if !strings.ContainsFunc(quoted, breaksLine) {
		return quoted
	}
	return "U&" + join([]rune(quoted), "", func(r rune) string {
		if breaksLine(r) || r == '\\' {
			return fmt.Sprintf(`\%04X`, r)
		}
		return string(r)
	})
}

// literal writes a value as a model should type it.
func literal(value string) string {
	return escapeBreaks("'" + strings.ReplaceAll(value, "'", "''") + "'")
}

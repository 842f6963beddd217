package dialect

import (
	"maps"
	"regexp"
	"strings"
)

// A format maps the codes of a dialect's date formats to patterns of to_char,
// or where there is none to a template of an expression.
type format struct {
	codes map[string]string
	// next returns the length of the code that s starts with, or 0 for a plain character.
	next func(s string) int
}

func twoDigits(template string) string { return "to_char(" + template + ", 'FM00')" }

func percentFormat(own map[string]string) format {
	codes := map[string]string{
		"%Y": "YYYY", "%m": "MM", "%d": "DD", "%H": "HH24", "%I": "HH12", "%S": "SS", "%j": "DDD", "%p": "AM",
		"%T": "HH24:MI:SS", "%%": "%", "%w": "extract(dow FROM {1:timestamp})::text", "%U": twoDigits(sundayWeek),
	}
	maps.Copy(codes, own)
	return format{codes, func(s string) int {
		if s[0] == '%' {
			return min(2, len(s))
		}
		return 0
	}}
}

var (
	mysqlFormat = percentFormat(map[string]string{
		"%y": "YY", "%c": "FMMM", "%b": "Mon", "%M": "FMMonth", "%e": "FMDD", "%D": "FMDDth", "%a": "Dy", "%W": "FMDay",
		"%k": "FMHH24", "%h": "HH12", "%l": "FMHH12", "%i": "MI", "%s": "SS", "%f": "US", "%r": "HH12:MI:SS AM",
		"%v": "IW", "%x": "IYYY",
	})
	sqliteFormat = percentFormat(map[string]string{
		"%M": "MI", "%f": "SS.MS", "%F": "YYYY-MM-DD", "%R": "HH24:MI", "%u": "ID", "%V": "IW", "%G": "IYYY",
		"%W": twoDigits(mondayWeek), "%s": "floor(extract(epoch FROM {1:timestamp}))::text",
	})
	bigqueryFormat = percentFormat(map[string]string{
		"%M": "MI", "%F": "YYYY-MM-DD", "%R": "HH24:MI", "%u": "ID", "%V": "IW", "%G": "IYYY", "%W": twoDigits(mondayWeek),
		"%y": "YY", "%b": "Mon", "%h": "Mon", "%B": "FMMonth", "%a": "Dy", "%A": "FMDay", "%Q": "Q", "%D": "MM/DD/YY",
	})
	dotnetFormat = format{
		map[string]string{
			"yyyy": "YYYY", "yy": "YY", "MMMM": "FMMonth", "MMM": "Mon", "MM": "MM", "M": "FMMM",
			"dddd": "FMDay", "ddd": "Dy", "dd": "DD", "d": "FMDD",
			"HH": "HH24", "H": "FMHH24", "hh": "HH12", "h": "FMHH12", "mm": "MI", "ss": "SS", "fff": "MS", "tt": "AM",
		},
		func(s string) int {
			if strings.IndexByte(" -/:.,T", s[0]) >= 0 {
				return 0
			}
			return max(1, len(s)-len(strings.TrimLeft(s, s[:1])))
		},
	}
)

// pieces splits a format into patterns and templates. It fails on a code it does not know.
func (f format) pieces(s string) (pieces []string, ok bool) {
	if len(s) < 2 { // one letter names a format of the locale
		return nil, false
	}
	for s != "" {
		n := f.next(s)
		piece := f.codes[s[:n]]
		if n == 0 {
			for n < len(s) && f.next(s[n:]) == 0 {
				n++
			}
			if piece = s[:n]; strings.ContainsAny(piece, `"{}`) {
				return nil, false
			} else if strings.Trim(piece, " -/:.,") != "" {
				piece = `"` + piece + `"`
			}
		}
		if piece == "" {
			return nil, false
		}
		pieces, s = appendPiece(pieces, piece), s[n:]
	}
	return pieces, true
}

func isTemplate(piece string) bool { return strings.Contains(piece, "{") }

func appendPiece(pieces []string, piece string) []string {
	last := len(pieces) - 1
	if last < 0 || isTemplate(piece) || isTemplate(pieces[last]) {
		return append(pieces, piece)
	}
	if before := pieces[last]; before[len(before)-1] == piece[0] && isWordByte(piece[0]) {
		pieces[last] += `""` // or DD and DD would be DDD and D
	}
	pieces[last] += piece
	return pieces
}

var (
	digitsPattern = regexp.MustCompile(`^(FM|YY|MM|DDD?|HH24|HH12|MI|SS|I[DW]|IYYY|Q)+$`)
	isoPattern    = regexp.MustCompile(`^YYYY(-MM-DD|-MM"-01"|"-01-01")( HH24:MI:SS)?$`)
)

// template returns one that formats {1:timestamp}, or "".
func (f format) template(s string) (string, kind) {
	pieces, ok := f.pieces(s)
	if !ok {
		return "", 0
	}
	k := text
	if len(pieces) == 1 && (isTemplate(pieces[0]) || digitsPattern.MatchString(pieces[0])) {
		k = digits
	} else if len(pieces) == 1 && isoPattern.MatchString(pieces[0]) {
		k = isoDate
	}
	for i, piece := range pieces {
		if !isTemplate(piece) {
			pieces[i] = "to_char({1:timestamp}, " + literal(piece) + ")"
		}
	}
	if len(pieces) == 1 {
		return pieces[0], k
	}
	return "(" + strings.Join(pieces, " || ") + ")", k
}

// formatted takes the places of the time and the format among the arguments.
func formatted(f format, timeAt, formatAt int) rewrite {
	return func(c *call) (string, kind) {
		s, _ := c.constant(c.args[formatAt])
		template, k := f.template(s)
		return c.fill(template, c.args[timeAt]), k
	}
}

// parsed needs a whole date, since dialects fill in missing parts differently.
func parsed(f format, textAt, formatAt int, k kind) rewrite {
	return func(c *call) (string, kind) {
		s, _ := c.constant(c.args[formatAt])
		pieces, _ := f.pieces(s)
		if len(pieces) != 1 {
			return "", 0
		}
		has := func(pattern string) bool { return strings.Contains(pieces[0], pattern) }
		switch {
		case !has("YYYY") || !has("DD") || !has("MM") && !has("Mon"):
			return "", 0
		case k == date || k == temporal && !has("HH"):
			return c.fill("to_date({1:text}, "+literal(pieces[0])+")", c.args[textAt]), date
		}
		return c.fill("to_timestamp({1:text}, "+literal(pieces[0])+")::timestamp", c.args[textAt]), timestamp
	}
}

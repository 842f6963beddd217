package nl

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	"pgjury/wire"
)

// ianaNames turns Postgres's names for character sets into the registry's.
var ianaNames = strings.NewReplacer("WIN866", "IBM866", "WIN", "windows-", "ISO_8859_", "ISO-8859-", "KOI8", "KOI8-",
	"LATIN7", "ISO-8859-13", "LATIN9", "ISO-8859-15", "SJIS", "Shift_JIS", "UHC", "EUC-KR", "EUC_CN", "GBK", "EUC_", "EUC-")

func (c *client) charset() encoding.Encoding {
	if charset, _ := ianaindex.IANA.Encoding(ianaNames.Replace(c.loan.State().Encoding)); charset != nil {
		return charset
	}
	return unicode.UTF8 // also for SQL_ASCII, which names no character set
}

// decode returns the client's text as UTF-8.
func (c *client) decode(text string) string {
	decoded, _ := c.charset().NewDecoder().String(text)
	return decoded
}

// encode returns text in the client's character set. Text that is not UTF-8
// came from the server, and is in that set already.
func (c *client) encode(text string) string {
	if !utf8.ValidString(text) {
		return text
	}
	encoded, _ := encoding.ReplaceUnsupported(c.charset().NewEncoder()).String(sendable(text))
	return encoded
}

var errOldEscapes = wire.Errorf("0A000", "pgjury cannot read a statement with a backslash while standard_conforming_strings is off")

// misreads reports whether our lexers and the server may disagree on where the strings of sql end.
func (c *client) misreads(sql string) bool {
	return strings.Contains(sql, `\`) && c.loan.State().OldEscapes
}

// oldEscapes leaves a backslash in each string that has one, but none that hides a quote.
var oldEscapes = strings.NewReplacer(`\\`, `\_`, `\'`, `\_`)

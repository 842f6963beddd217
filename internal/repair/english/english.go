// Package english knows the common words of English, with their inflections.
package english

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"io"
	"slices"
	"strings"
	"sync"
)

//go:embed words.gz
var packed []byte

var words = sync.OnceValue(func() []string {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		panic(err)
	}
	text, err := io.ReadAll(r)
	if err != nil {
		panic(err)
	}
	return strings.Fields(string(text))
})

// IsWord reports whether word, in lower case, is a common one of 3 to 12 letters.
func IsWord(word string) bool {
	_, found := slices.BinarySearch(words(), word)
	return found
}

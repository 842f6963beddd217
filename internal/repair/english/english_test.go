package english

import (
	"slices"
	"testing"
)

func TestIsWord(t *testing.T) {
	if !slices.IsSorted(words()) {
		t.Error("the list is not in byte order")
	}
	for word, want := range map[string]bool{"roles": true, "starred": true, "nmae": false, "": false} {
		if IsWord(word) != want {
			t.Errorf("IsWord(%q) = %v", word, !want)
		}
	}
}

package words

import (
	"math"
	"strings"
)

// An Index finds items by their words. The zero value is empty.
type Index[T comparable] struct {
	hits      map[string]map[T]float64
	compounds []string // the words in which a shorter one is looked for
	isListed  map[string]bool
}

const (
	minFragment    = 4 // bytes
	fragmentWeight = 0.7
)

// AddText files item under each word of prose. Of several weights for one word, the largest counts.
func (x *Index[T]) AddText(item T, text string, weight float64) { x.add(item, Split(text), weight) }

// AddName is like AddText, but its words may be run together: "order" finds "salesorderheader".
func (x *Index[T]) AddName(item T, name string, weight float64) {
	all := Split(name)
	x.add(item, all, weight)
	for _, word := range all {
		if len(word) > minFragment && !x.isListed[word] {
			x.isListed[word], x.compounds = true, append(x.compounds, word)
		}
	}
}

func (x *Index[T]) add(item T, all []string, weight float64) {
	if x.hits == nil {
		x.hits, x.isListed = map[string]map[T]float64{}, map[string]bool{}
	}
	for _, word := range all {
		if x.hits[word] == nil {
			x.hits[word] = map[T]float64{}
		}
		x.hits[word][item] = max(x.hits[word][item], weight)
	}
}

// Strongest returns the largest weight with which any item has that very word.
func (x *Index[T]) Strongest(word string) (strongest float64) {
	for _, weight := range x.hits[word] {
		strongest = max(strongest, weight)
	}
	return strongest
}

// Find returns the items that have term, with their weights times the rarity of the term among n items.
func (x *Index[T]) Find(term string, n int) map[T]float64 {
	found := map[T]float64{}
	take := func(word string, share float64) {
		for item, weight := range x.hits[word] {
			found[item] = max(found[item], share*weight)
		}
	}
	take(term, 1)
	for _, word := range x.compounds {
		if len(term) >= minFragment && strings.Contains(word, term) {
			take(word, fragmentWeight)
		}
	}
	holders := 0.0
	for _, weight := range found {
		holders += min(1, weight)
	}
	for item := range found {
		found[item] *= math.Log(1 + float64(n)/max(1, holders))
	}
	return found
}

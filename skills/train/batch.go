package train

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// A batch is cases to learn from, and as many others on which to confirm what was learned.
type batch struct{ cases, heldOut []int }

// deal splits the cases into batches of a few databases each, since every
// change of database costs the model a reading of its schema.
func deal(databases []string, size int, random *rand.Rand) (batches []batch) {
	size = max(1, min(size, (len(databases)+1)/2))
	type place struct{ turn, rank int }
	places, ranks, dealt := make([]place, len(databases)), map[string]int{}, map[string]int{}
	order := random.Perm(len(databases))
	for _, n := range order {
		db := databases[n]
		if dealt[db] == 0 {
			ranks[db] = len(ranks)
		}
		places[n] = place{dealt[db] / max(1, size/2), ranks[db]}
		dealt[db]++
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Or(places[a].turn-places[b].turn, places[a].rank-places[b].rank) })

	for from := 0; from < len(order); from += size {
		to := min(from+size, len(order))
		cases, others := order[from:to], slices.Concat(order[to:], order[:from])
		elsewhere := slices.DeleteFunc(slices.Clone(others), func(other int) bool {
			return slices.ContainsFunc(cases, func(n int) bool { return databases[n] == databases[other] })
		})
		if len(elsewhere) >= size {
			others = elsewhere
		}
		batches = append(batches, batch{cases, slices.Clone(others[:min(size, len(others))])})
	}
	return batches
}

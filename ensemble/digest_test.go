package ensemble

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// digest hashes a table in which "NULL" is NULL.
func digest(numeric bool, table ...[]string) Digest {
	h := Hasher{Numeric: []bool{numeric}}
	for _, values := range table {
		row := make([][]byte, len(values))
		for i, value := range values {
			if value != "NULL" {
				row[i] = []byte(value)
			}
		}
		h.Add(row)
	}
	return h.Sum()
}

func TestDigestComparesNumbersByValue(t *testing.T) {
	for _, test := range []struct {
		x, y  string
		equal bool
	}{
		{"2.50", "2.5", true},
		{"100.00", "100", true},
		{"-0", "0.00", true},
		{"1e+20", "100000000000000000000", true},
		{"1e-05", "0.000010", true},
		{"2.3333333333333333", "2.3333333333333335", true},
		{"23333333.333333333333", "23333333.333333332", true},
		{"100", "1", false},
		{"9007199254740993", "9007199254740992", false},
		{"12345678901234.56", "12345678901234.57", false},
		{"0.00000000000000000001", "0", false},
		{"NaN", "NULL", false},
	} {
		if equal := digest(true, []string{test.x}) == digest(true, []string{test.y}); equal != test.equal {
			t.Errorf("%s = %s is %v", test.x, test.y, equal)
		}
		if digest(false, []string{test.x}) == digest(false, []string{test.y}) {
			t.Errorf("%s = %s as text", test.x, test.y)
		}
	}
}

func TestDigestKeepsValuesInTheirRowsAndColumns(t *testing.T) {
	table := digest(false, []string{"a", "b"}, []string{"c", "d"})
	for _, other := range []Digest{
		digest(false, []string{"a", "d"}, []string{"c", "b"}),
		digest(false, []string{"a", "b"}, []string{"d", "c"}),
		digest(false, []string{"ab", ""}, []string{"cd", ""}),
	} {
		if other.Set == table.Set || other.Sequence == table.Sequence {
			t.Errorf("%v is like %v", other, table)
		}
	}
}

func TestDigestProperties(t *testing.T) {
	cell := rapid.SampledFrom([]string{"NULL", "", "0", "a", "b"})
	rapid.Check(t, func(t *rapid.T) {
		table := rapid.SliceOfN(rapid.SliceOfN(cell, 3, 3), 1, 8).Draw(t, "table")
		want := digest(false, table...)

		shuffled := rapid.Permutation(table).Draw(t, "shuffled")
		sameOrder := slices.EqualFunc(table, shuffled, slices.Equal)
		if got := digest(false, shuffled...); got.Set != want.Set || sameOrder && got != want {
			t.Fatal("the order of rows changed the set")
		}
		order := rapid.Permutation([]int{0, 1, 2}).Draw(t, "columns")
		var moved [][]string
		for _, row := range table {
			moved = append(moved, []string{row[order[0]], row[order[1]], row[order[2]]})
		}
		if digest(false, moved...) != want {
			t.Fatal("the order of columns counts")
		}
		if digest(false, append(slices.Clone(table), table[0], table[0])...).Set == want.Set {
			t.Fatal("repeated rows do not count")
		}
		old := table[0][0]
		table[0][0] = cell.Filter(func(s string) bool { return s != old }).Draw(t, "cell")
		if got := digest(false, table...); got.Set == want.Set || got.Sequence == want.Sequence {
			t.Fatal("a changed value does not count")
		}
	})
}

func BenchmarkHasher(b *testing.B) {
	h := Hasher{Numeric: []bool{true, false, true}}
	row := [][]byte{[]byte("123456"), []byte(strings.Repeat("x", 24)), []byte("19.90")}
	for b.Loop() {
		h.Add(row)
	}
}

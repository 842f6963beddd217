package ensemble

import (
	"bytes"
	"hash/maphash"
	"strconv"
)

// Digest identifies a result, whatever the names and order of its columns.
// Digests are comparable only within one process.
type Digest struct {
	Set      uint64 // equal for the same rows in any order
	Sequence uint64 // equal for the same rows in the same order
}

// Hasher computes the Digest of a stream of rows in constant memory. The zero
// value treats every column as text.
type Hasher struct {
	Numeric []bool // by column: compare as numbers, so that 2.50 equals 2.5

	rows    uint64   // the sum of the rows' hashes
	columns []Digest // of each column alone
	scratch [32]byte
}

var seed = maphash.MakeSeed()

// Add hashes a row of values in text format, nil for NULL. It does not keep row.
func (h *Hasher) Add(row [][]byte) {
	for len(h.columns) < len(row) {
		h.columns = append(h.columns, Digest{})
	}
	var cells uint64
	for i, value := range row {
		cell := h.hash(i, value)
		cells += cell
		h.columns[i].Set += cell
		h.columns[i].Sequence = mix(h.columns[i].Sequence + cell)
	}
	h.rows += mix(cells)
}

// Sum returns the Digest of the rows added so far. Sums ignore order, so the
// rows' hashes tie values to their row and the columns' tie them to their column.
func (h *Hasher) Sum() Digest {
	sum := Digest{Set: h.rows}
	for _, column := range h.columns {
		sum.Set += mix(^column.Set)
		sum.Sequence += mix(column.Sequence)
	}
	return sum
}

func (h *Hasher) hash(column int, value []byte) uint64 {
	if value == nil {
		return mix(0)
	}
	if column < len(h.Numeric) && h.Numeric[column] {
		value = h.canonical(value)
	}
	return maphash.Bytes(seed, value)
}

// canonical spells equal numbers alike. A fraction too long to be stored data
// comes from a division, where numeric and float8 differ in the last digits,
// so it is rounded.
func (h *Hasher) canonical(number []byte) []byte {
	const storedScale, keptDigits = 6, 12
	exponent := bytes.IndexByte(number, 'e') >= 0
	point := bytes.IndexByte(number, '.')
	if point >= 0 && !exponent {
		number = bytes.TrimSuffix(bytes.TrimRight(number, "0"), []byte("."))
	}
	if string(number) == "-0" {
		return number[1:]
	}
	if !exponent && (point < 0 || len(number)-point-1 <= storedScale) {
		return number
	}
	f, err := strconv.ParseFloat(string(number), 64)
	if err != nil {
		return number
	}
	f, _ = strconv.ParseFloat(string(strconv.AppendFloat(h.scratch[:0], f, 'e', keptDigits-1, 64)), 64)
	return strconv.AppendFloat(h.scratch[:0], f, 'f', -1, 64)
}

func mix(x uint64) uint64 { return maphash.Comparable(seed, x) }

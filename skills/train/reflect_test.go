package train

import "testing"

func TestANameIsKnownInEitherNumber(t *testing.T) {
	const question = "each property, order line and address, with its boxes and proper names"
	got := general(question, []string{"properties", "order_lines", "addresses", "Box"})
	if want := "each X, X and X, with its X and proper names"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

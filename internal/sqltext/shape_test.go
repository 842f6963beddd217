package sqltext

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

func TestOnlyDataLeavesAShape(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"select a from t where b = 'x' and c in (1, 2) limit 5", "select a  from t /* c */ where b = 'it''s' and c in (7, 8) limit 9;", true},
		{"select a from t where b between 1 and 2", "select a from t where b between 3 and 4", true},
		{"select a from t where b = 1", "select a from t where b = '1'", false},
		{"select a from t where b = 1", "select a from t where b = 1.5", false},
		{"select a from t where b = 1 or c = 1", "select a from t where b = 1 or c = 2", false},
		{"select strftime('%Y', a) from t", "select strftime('%m', a) from t", false},
		{"select a, b from t order by 1", "select a, b from t order by 2", false},
		{"select a from t limit 5, 5", "select a from t limit 20, 5", false},
		{"select a from t where b > '2020-01-01' - interval 1 day", "select a from t where b > 'now' - interval 1 day", false},
		{"select a from t where b like 'x'", "select a from t where b like '[xy]'", false},
		{`select a from t where b = 'x'`, `select a from t where b = 'x\y'`, false},
	} {
		if same := ShapeOf(c.a).Key == ShapeOf(c.b).Key; same != c.same {
			t.Errorf("%s and %s: the same shape is %v", c.a, c.b, same)
		}
	}
}

func templateOf(t interface{ Fatal(...any) }, failed, repaired string) *Template {
	statement, err := Parse(repaired)
	if err != nil {
		t.Fatal(err)
	}
	return NewTemplate(failed, statement, false)
}

func TestNoTemplateWhereALiteralMoved(t *testing.T) {
	if templateOf(t, "select a from t where b = 1 or c == 1", "select a from t where b or c = 1") != nil {
		t.Error("one literal has taken the place of another")
	}
	const failed = "select nmae from t where b = 'Oslo'"
	for _, repaired := range []string{
		"select name from t",
		"select name from t where b = 'Oslo' and c = 'Norway'",
		"select name from t where b like 'Oslo'",
		"select name from t where b = 'Oslo' or c = 'Oslo'",
		"select name as in_oslo from t where b = 'Oslo'",
	} {
		if templateOf(t, failed, repaired) != nil {
			t.Errorf("%s is a template", repaired)
		}
	}
}

func TestATemplateCarriesAnyLiteralOver(t *testing.T) {
	const failed, repaired = "select top 1 a from t where b = %s and c in (%d)", "select a from t where b = %s and c in (%d) limit 1"
	template := templateOf(t, fmt.Sprintf(failed, "'x'", 7), fmt.Sprintf(repaired, "'x'", 7))
	rapid.Check(t, func(t *rapid.T) {
		text, n := QuoteLiteral(rapid.StringMatching(`['";$a /*é-]*`).Draw(t, "text")), rapid.Uint().Draw(t, "n")
		if got, want := template.Fill(ShapeOf(fmt.Sprintf(failed, text, n))).SQL, fmt.Sprintf(repaired, text, n); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

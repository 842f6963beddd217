package words

import (
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for name, want := range map[string]string{
		"InvoiceLines": "invoice line", "HTTPStatus_code2": "http statu code 2", "userIDs": "user ids",
		"categories, addresses": "category address", "销售订单id": "销售 售订 订单 id",
	} {
		if got := strings.Join(Split(name), " "); got != want {
			t.Errorf("Split(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestIndexFindsPartsOfNamesButNotOfProse(t *testing.T) {
	var index Index[int]
	index.AddName(1, "orders", 1)
	index.AddName(2, "salesorderheader", 1)
	index.AddText(3, "across the border", 1)
	if found := index.Find("order", 3); len(found) != 2 || found[1] <= found[2] {
		t.Errorf("got %v", found)
	}
}

package dialect

import (
	"testing"

	"pgjury/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

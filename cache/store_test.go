package cache

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgjury/internal/pgtest"
	"pgjury/internal/proxytest"
)

func TestMain(m *testing.M) { pgtest.MainNoLeaks(m) }

var check = proxytest.Check

func openStore(t *testing.T, location string, size int64) *Store {
	s, err := Open(t.Context(), location, size, slog.New(slog.DiscardHandler))
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func eachStore(t *testing.T, test func(t *testing.T, location string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "a dir?", "store#.db")) })
	t.Run("postgres", func(t *testing.T) { test(t, pgtest.NewDB(t, "").URL()) })
}

func (s *Store) flush() { <-s.record("~", addToCounter, "flush", 1) }

func TestTwoProxiesShareAStore(t *testing.T) {
	eachStore(t, func(t *testing.T, location string) {
		one, other := openStore(t, location, 0), openStore(t, location, 0)
		one.KeepAnswer("a", "first")
		one.KeepAnswer("a", "'; DROP TABLE x --")
		one.KeepAnswer("b", "gone")
		one.ForgetAnswer("b")
		one.Add("n", 2)
		other.Add("n", 3)
		one.Audit(Event{Request: "bad \x00\xff text", PID: 1 << 31})
		one.flush()
		other.flush()
		answer, _ := other.Answer("a")
		_, kept := other.Answer("b")
		total, _ := other.Total("n")
		events, err := other.Events(t.Context(), 5)
		if got := fmt.Sprint(answer, kept, total, len(events), err); got != "'; DROP TABLE x --false 5 1 <nil>" || events[0].Request != "bad \ufffd text" {
			t.Errorf("got %s and %+v", got, events)
		}
	})
}

func TestAReviewFreezesItsFixAndReachesOtherProxies(t *testing.T) {
	eachStore(t, func(t *testing.T, location string) {
		proxy, operator := openStore(t, location, 0), openStore(t, location, Existing)
		proxy.CountFix(Fix{ID: "a", Family: "x", Fix: "first", Recipe: "r1"})
		proxy.CountFix(Fix{ID: "a", Outcome: "refused"})
		proxy.CountFix(Fix{ID: "b", Family: "x"})
		proxy.flush()
		for id, want := range map[string]string{"a": "<nil>", "b": "b has no fix", "c": "no fix with the id"} {
			if _, err := operator.Review(t.Context(), id, Approved); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%s: got %v", id, err)
			}
		}
		_, err := operator.Review(t.Context(), "b", Rejected)
		check(t, err)
		proxy.CountFix(Fix{ID: "a", Fix: "second", Recipe: "r2"})
		proxy.flush()
		proxytest.Eventually(t, "the reviews arrive", func() bool {
			return slices.Equal((*proxy.Reviews())["x"], []Fix{{ID: "a", Recipe: "r1", Review: Approved}, {ID: "b", Review: Rejected}})
		})
		if fixes, err := operator.Fixes(t.Context()); err != nil || fixes[0].Count != 3 || fixes[0].Fix != "first" {
			t.Errorf("got %+v, %v", fixes, err)
		}

		_, err = operator.db.Exec("DROP TABLE pgjury_versions; DROP TABLE pgjury_fixes; DROP TABLE pgjury_audit; DROP TABLE pgjury_answers; DROP TABLE pgjury_counters")
		check(t, err)
		proxytest.Eventually(t, "the tables are back", func() bool {
			_, err := proxy.Fixes(t.Context())
			readable, _ := proxy.Health()
			return err == nil && readable
		})
		if len((*proxy.Reviews())["x"]) != 2 {
			t.Error("the reviews were lost with the tables")
		}
	})
}

func TestTheOldestRecordsGoButNoReview(t *testing.T) {
	eachStore(t, func(t *testing.T, location string) {
		const size = 200 << 10
		s, text := openStore(t, location, size), strings.Repeat("x", 2<<10)
		for n := range 400 {
			s.Audit(Event{PID: int64(n), Request: text})
			s.CountFix(Fix{ID: fmt.Sprint(n), Statement: text})
			if s.flush(); n == 0 {
				_, err := s.Review(t.Context(), "0", Rejected)
				check(t, err)
			}
		}
		events, _ := s.Events(t.Context(), 1000)
		fixes, _ := s.Fixes(t.Context())
		if len(events) < 30 || len(events)+len(fixes) > size/len(text) || events[len(events)-1].PID != 399 || fixes[0].Review != Rejected {
			t.Errorf("%d events and %d fixes are left", len(events), len(fixes))
		}
	})
}

func TestOnlyItsOwnerCanReadTheFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	openStore(t, filepath.Join(dir, "store.db"), 0).flush()
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, path := range append(files, dir) {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: got %v, %v", path, info.Mode(), err)
		}
	}
}

func TestAStoreOfALaterReleaseOrAStrangeFileIsLeftAlone(t *testing.T) {
	eachStore(t, func(t *testing.T, location string) {
		_, err := openStore(t, location, 0).db.Exec("INSERT INTO pgjury_versions VALUES (99)")
		check(t, err)
		if s, err := Open(t.Context(), location, 0, nil); s != nil || !errors.Is(err, errNewer) {
			t.Errorf("got %v", err)
		}
	})
	path, notes := filepath.Join(t.TempDir(), "notes"), strings.Repeat("my notes\n", 100)
	check(t, os.WriteFile(path, []byte(notes), 0o600))
	_, err := Open(t.Context(), path, 0, nil)
	if left, _ := os.ReadFile(path); err == nil || string(left) != notes {
		t.Errorf("got %v", err)
	}
}

func TestAStoreThatIsLostComesBack(t *testing.T) {
	db := pgtest.NewDB(t, "")
	location := strings.Replace(db.URL(), db.Name, db.Name+"_later", 1)
	s, err := Open(t.Context(), location, 0, slog.New(slog.DiscardHandler))
	if !errors.Is(err, ErrUnavailable) || s.Reviews() != nil {
		t.Fatalf("got %v", err)
	}
	defer s.Close()
	s.KeepAnswer("a", "lost")
	proxytest.Eventually(t, "the loss is counted", func() bool { _, lost := s.Health(); return lost == 1 })
	_, err = db.Connect(t).Exec(t.Context(), "create database "+db.Name+"_later")
	check(t, err)
	proxytest.Eventually(t, "it keeps answers", func() bool { s.KeepAnswer("a", "kept"); _, ok := s.Answer("a"); return ok })
}

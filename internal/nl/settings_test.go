package nl_test

import (
	"testing"

	"pgjury/internal/nl"
)

func TestSettingsAreKeptInTheProxy(t *testing.T) {
	f := start(t, "")
	s := f.connect()
	for set, want := range map[string]string{
		"set nl.k = 3; show nl.k":                         "3",
		"SET nl.timeout TO '90 s'; SHOW nl.timeout":       "90s",
		"set nl.timeout = 0; show nl.timeout":             "60min",
		"set nl.cache = false; show nl.cache":             "off",
		"set nl.repair = EAGER; show nl.repair":           "eager",
		"set nl.k = 3; set nl.k to default; show nl.k":    "8",
		"set nl.k = 3; reset nl.k; show nl.k":             "8",
		"set nl.k = 2; set local nl.k = 3; show nl.k":     "2",
		"set nl.timeout = '1.5min'; show \"nl.timeout\";": "90s",
	} {
		s.expect(set, want)
	}
	s.expect("select current_setting('nl.k', true) is null", "t")
	f.connect().expect("show nl.cache", "on")

	f.submit("select nothing")
	s.fails("set nl.k = 3; nl: anything", "P0002")
	s.expect("show nl.k", "3")
	s.run("begin")
	s.expect("set local nl.k = 5; show nl.k", "5")
	s.run("commit; begin")
	s.expect("show nl.k", "3")
	s.run("close all; reset all")
	s.expect("show nl.k", "8")
}

func TestKSetsTheNumberOfAgents(t *testing.T) {
	f := start(t, "")
	f.submit("delete from orders")
	s := f.connect()
	s.fails("set nl.k = 1; nl: anything", "25006")
	if f.calls() != 1 {
		t.Errorf("%d model calls", f.calls())
	}
}

func TestDefaultsComeFromTheRoleAndTheStartupOptions(t *testing.T) {
	f := start(t, "")
	f.connect().run("alter role postgres in database " + f.db.Name + " set nl.k = 5")
	f.connect().expect("show nl.k", "5")
	s := f.connect("options=-c%20nl.k%3D4")
	s.expect("show nl.k", "4")
	s.expect("set nl.k = 2; show nl.k", "2")
	s.run("set nl.k = 6; select 1") // goes to the server, and still wins
	s.expect("show nl.k", "6")
}

func TestTheOperatorsLimitsCannotBeLifted(t *testing.T) {
	f := start(t, "", func(config *nl.Config) { config.Defaults.Repair = "off" })
	s := f.connect("nl.repair=eager")
	for set, hint := range map[string]string{
		"nl.k = 17": "--max-k", "nl.k = 0": "from 1", "nl.timeout = '1d'": "--max-timeout", "nl.timeout = soon": "30s",
		"nl.cache = maybe": "on or off", "nl.repair = eager": "--repair off",
	} {
		contains(t, s.fails("set "+set, "22023").Hint, hint)
	}
	s.expect("show nl.repair", "off")
	s.fails("select nmae from customers", "42703")
	f.connect("nl.k=99").fails("nl: anything", "22023")
}

func TestSetLeavesTheIsolationLevelOpen(t *testing.T) {
	s := start(t, "").connect()
	s.run("begin")
	s.run("set nl.k = 2")
	s.expect("set transaction isolation level serializable; show transaction_isolation", "serializable")
}

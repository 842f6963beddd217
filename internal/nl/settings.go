package nl

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/internal/marker"
	"pgjury/wire"
)

// Settings are what a client may choose with SET nl.NAME.
type Settings struct {
	K       int
	Timeout time.Duration
	Cache   bool
	Repair  string // off, suggest, safe or eager

	RepairTimeout time.Duration
}

const (
	repairOff   = "off"
	repairSafe  = "safe"
	repairEager = "eager"
)

// setting reads a value into Settings, within the operator's limits, and shows it again.
type setting struct {
	parse   func(s *Settings, value string, limits *Config) error
	show    func(s Settings) string
	meaning string
}

var settings = map[string]setting{
	"k":       {parseK, func(s Settings) string { return strconv.Itoa(s.K) }, "the most agents for a question"},
	"timeout": timeSetting(func(s *Settings) *time.Duration { return &s.Timeout }, "the time for a question"),
	"cache":   {parseCache, func(s Settings) string { return map[bool]string{true: "on", false: "off"}[s.Cache] }, "reuse the SQL of a question that was asked before"},
	"repair":  {parseRepair, func(s Settings) string { return s.Repair }, "what is done about a failing read: off, suggest, safe or eager"},

	"repair_timeout": timeSetting(func(s *Settings) *time.Duration { return &s.RepairTimeout }, "the time for a repair"),
}

var settingNames = slices.Sorted(maps.Keys(settings))

func parseK(s *Settings, value string, limits *Config) (err error) {
	if s.K, err = strconv.Atoi(value); err != nil || s.K < 1 || s.K > limits.MaxK {
		return fmt.Errorf("a whole number from 1 to %d (the proxy's --max-k)", limits.MaxK)
	}
	return nil
}

func timeSetting(field func(*Settings) *time.Duration, meaning string) setting {
	parse := func(s *Settings, value string, limits *Config) error {
		d, err := parseDuration(value)
		if err != nil || d < 0 || d > limits.MaxTimeout {
			return fmt.Errorf("a time such as '30s' or '2min', up to %s (the proxy's --max-timeout)", formatDuration(limits.MaxTimeout))
		}
		*field(s) = cmp.Or(d, limits.MaxTimeout) // as in Postgres, 0 asks for no limit
		return nil
	}
	return setting{parse, func(s Settings) string { return formatDuration(*field(&s)) }, meaning}
}

func parseCache(s *Settings, value string, _ *Config) error {
	s.Cache = slices.Contains([]string{"on", "true", "yes", "1", "t", "y"}, value)
	if !s.Cache && !slices.Contains([]string{"off", "false", "no", "0", "f", "n"}, value) {
		return errors.New("on or off")
	}
	return nil
}

func parseRepair(s *Settings, value string, limits *Config) error {
	if limits.Defaults.Repair == repairOff && value != repairOff {
		return errors.New("off, since the proxy runs with --repair off")
	}
	if s.Repair = value; !slices.Contains([]string{repairOff, "suggest", repairSafe, repairEager}, value) {
		return errors.New("off, suggest, safe or eager")
	}
	return nil
}

// parseDuration reads a time as Postgres writes a setting: in milliseconds unless it has a unit.
func parseDuration(value string) (time.Duration, error) {
	value = strings.NewReplacer(" ", "", "min", "m").Replace(value)
	if days, ok := strings.CutSuffix(value, "d"); ok {
		d, err := time.ParseDuration(days + "h")
		return 24 * d, err
	}
	if strings.Trim(value, "0123456789.") == "" {
		value += "ms"
	}
	return time.ParseDuration(value)
}

func formatDuration(d time.Duration) string {
	switch {
	case d%time.Minute == 0:
		return fmt.Sprintf("%dmin", d/time.Minute)
	case d%time.Second == 0:
		return fmt.Sprintf("%ds", d/time.Second)
	}
	return fmt.Sprintf("%dms", d.Milliseconds())
}

func (s *Settings) apply(name, value string, limits *Config) error {
	if err := settings[name].parse(s, strings.ToLower(strings.TrimSpace(value)), limits); err != nil {
		return wire.Errorf("22023", "invalid value for parameter \"nl.%s\": %q", name, value).WithHint(fmt.Sprintf("It must be %v.", err))
	}
	return nil
}

// overrides are the client's SETs by name. They stay here, since a pooler
// behind us would hand a server's setting on to another client.
type overrides map[string]override

// override holds "" where the default applies.
type override struct {
	session     string
	local       *string // SET LOCAL, in force during transaction
	transaction uint64
}

func (o override) in(transaction uint64) string {
	if o.local != nil && o.transaction == transaction {
		return *o.local
	}
	return o.session
}

func changesSettings(s marker.Statement) bool {
	return s.Kind == marker.Set || s.Kind == marker.Reset || s.Kind == marker.ResetAll
}

// yieldTo drops what statements set or reset on the server, whose values then apply.
func (o overrides) yieldTo(statements []marker.Statement) {
	for _, s := range statements {
		if s.Kind == marker.ResetAll {
			clear(o)
		} else if changesSettings(s) {
			delete(o, s.Name)
		}
	}
}

// knowsSetting reports whether s names no setting or one of ours. Any other
// may be an application's own, so it goes to the server, with a warning.
func (c *client) knowsSetting(s marker.Statement) bool {
	if _, ok := settings[s.Name]; ok || s.Name == "" || (s.Name == "last" || s.Name == "repairs") && s.Kind == marker.Show {
		return true
	}
	if s.Kind == marker.Set {
		c.tell("WARNING", "42704", fmt.Sprintf("nl.%s is not a setting of pgjury, which has nl.%s",
			c.decode(s.Name), strings.Join(settingNames, ", nl.")))
	}
	return false
}

func (c *client) set(s marker.Statement) error {
	tag := "RESET"
	if s.Kind == marker.Set {
		tag = "SET"
		if err := new(Settings).apply(s.Name, c.decode(s.Text), &c.service.config); err != nil {
			return err
		}
	}
	if c.overrides == nil {
		c.overrides = overrides{}
	}
	switch state := c.loan.State(); {
	case !s.Local:
		c.overrides[s.Name] = override{session: s.Text}
	case state.Status == wire.Idle:
		c.tell("WARNING", "25P01", "SET LOCAL can only be used in transaction blocks")
	default:
		c.overrides[s.Name] = override{c.overrides[s.Name].session, &s.Text, state.Transaction}
	}
	c.loan.Tell(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
	return nil
}

// effective lays the client's SETs over the server's values, from ALTER ROLE
// or PGOPTIONS and in the order of settingNames, and those over the flags.
func (c *client) effective(fromServer []string) (Settings, error) {
	config := &c.service.config
	s, transaction := config.Defaults, c.loan.State().Transaction
	if c.neverRepairs {
		s.Repair = repairOff
	}
	for i, name := range settingNames {
		value := cmp.Or(c.overrides[name].in(transaction), fromServer[i])
		if value == "" || name == "repair" && c.neverRepairs {
			continue
		}
		if err := s.apply(name, value, config); err != nil {
			return s, err
		}
	}
	if s.Repair == repairEager && !config.Ask.allows(c.login) { // broken SQL would serve as a question
		s.Repair = config.Defaults.Repair
	}
	return s, nil
}

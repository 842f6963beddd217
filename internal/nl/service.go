// Package nl joins the proxy to the jury. It is what a client sees as an
// extension: questions, repairs and the nl. settings.
//
//	service.go      what all clients share
//	client.go       one client: which requests are ours, and simple queries
//	extended.go     our statements in the extended protocol
//	pins.go         which statement and portal names are ours
//	settings.go     SET, RESET and SHOW
//	scope.go        who is asking, and of which schema
//	question.go     from a question to SQL: the team's own, or a decision
//	decision.go     a jury's decision, through the cache
//	conversation.go follow-ups
//	call.go         nl.ask()
//	help.go         nl: help
//	convene.go      one jury's run, and who may share it
//	briefing.go     what the agents are told, and the way back from masked SQL
//	waiting.go      progress notices and keep-alives while the jury is out
//	failure.go      which failures are for repair, and the precheck in a transaction
//	repair.go       answering a request that failed
//	remedy.go       from a failure to SQL: cache, rules, jury, gate
//	review.go       the fix list, and what operators have decided about it
//	stored.go       answers and cancels that go through the store
//	audit.go        the trail, the metrics and the log
//	access.go       who may ask, and whose reads are repaired
//	health.go       whether a repair should wait for the model
//	complaint.go    nl-fix:, and the checks on its proposals
//	plan.go         a statement's plan, and the trials that it spares
//	trials.go       the database as the jury sees it, behind the guard
//	draft.go        mending an agent's SQL without another turn
//	flaws.go        SQL that runs, but cannot be the answer
//	explain.go      what a model may learn of an error
//	result.go       a trial's rows, hashed and previewed
//	report.go       notices, errors and SHOW nl.last
//	encoding.go     the client's character set
package nl

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"log/slog"
	"time"

	"github.com/hashicorp/golang-lru/v2"

	"pgjury/cache"
	"pgjury/ensemble"
	"pgjury/internal/budget"
	"pgjury/internal/catalog"
	"pgjury/internal/knowledge"
	"pgjury/skills"
	"pgjury/wire"
)

// Config holds the operator's choices. It is fixed for the life of a Service,
// which is why only the store's keys hold any of it but the knowledge.
type Config struct {
	Model       ensemble.Model // nil turns questions off, and leaves repairs to the rules
	ModelName   string         // tells its stored answers from another model's
	ModelStatus func() string  // optional: why the model is not ready yet, or ""
	Serial      bool           // the model serves one request at a time
	Skills      []skills.Skill // empty means the built-in ones
	ShareValues bool           // the model may see values from rows
	Catalog     catalog.Options
	Knowledge   *knowledge.Folder // may be nil

	Defaults   Settings
	MaxK       int
	MaxTimeout time.Duration

	Limits      budget.Limits
	Ask, Repair Access

	Store   *cache.Store // may be nil
	Backend string       // tells its fixes from those for another server
	Log     *slog.Logger
}

// Service answers for all clients of one backend.
type Service struct {
	config    Config
	facts     *lru.Cache[view, *facts]
	decisions *cache.Memo[decisionKey, decision]
	remedies  *cache.Memo[remedyKey, remedy]
	trusted   trusted
	health    health
	repairs   repairCounts
	budget    *budget.Budget
	metrics   metrics
	identity  string // of all in config that shapes an answer
}

const (
	keptViews     = 64
	keptDecisions = 4096
)

// New returns a Service with empty caches.
func New(config Config) *Service {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	facts, _ := lru.New[view, *facts](keptViews)
	return &Service{
		config: config, facts: facts, trusted: trusted{seed: maphash.MakeSeed()},
		budget: budget.New(config.Limits, config.Store), metrics: newMetrics(),
		identity:  digest(config.ModelName, config.Skills, skills.Seeds(), config.ShareValues, config.Catalog),
		decisions: cache.NewMemo[decisionKey, decision](keptDecisions), remedies: cache.NewMemo[remedyKey, remedy](keptDecisions),
	}
}

// NewHandler is a wire.Server's NewHandler.
func (s *Service) NewHandler(params map[string]string) wire.Handler {
	return s.NewExperiment(params, nil)
}

// An Experiment changes and watches the juries of one connection, which shares no answers with others.
type Experiment struct {
	Adjust  func(*ensemble.Jury)
	Observe func(*ensemble.Verdict)
}

// NewExperiment is like NewHandler, for a connection of eval's.
func (s *Service) NewExperiment(params map[string]string, experiment *Experiment) wire.Handler {
	l := login{params["user"], cmp.Or(params["database"], params["user"]), fmt.Sprintf("%.63s", params["application_name"])}
	return &client{
		service: s, experiment: experiment, login: l, loginHash: maphash.String(s.trusted.seed, l.user+"\x00"+l.database),
		neverRepairs: s.config.Defaults.Repair == repairOff || !s.config.Repair.allows(l), needsTip: l.application == "psql",
	}
}

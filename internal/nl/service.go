// Package nl joins the proxy to the jury. It is what a client sees as an
// extension: questions, repairs and the nl. settings.
//
//	service.go   what all clients share
//	client.go    one client: which requests are ours, and simple queries
//	extended.go  our statements in the extended protocol
//	pins.go      which statement and portal names are ours
//	settings.go  SET, RESET and SHOW
//	scope.go     who is asking, and of which schema
//	question.go  from a question to SQL, through the cache
//	waiting.go   progress notices and keep-alives while the jury is out
//	repair.go    which failures go to the jury
//	trials.go    the database as the jury sees it: guard, and what a model may learn
//	result.go    a trial's rows, hashed and previewed
//	report.go    notices, errors and SHOW nl.last
//	encoding.go  the client's character set
package nl

import (
	"log/slog"
	"time"

	"github.com/hashicorp/golang-lru/v2"

	"pgjury/cache"
	"pgjury/ensemble"
	"pgjury/skills"
	"pgjury/wire"
)

// Config holds the operator's choices. It is fixed for the life of a Service,
// which is why none of it is part of a cache key.
type Config struct {
	Model       ensemble.Model // nil turns questions and repairs off
	ModelStatus func() string  // optional: why the model is not ready yet, or ""
	Skills      []skills.Skill // empty means the built-in ones
	ShareValues bool           // the model may see values from rows

	Defaults   Settings
	MaxK       int
	MaxTimeout time.Duration

	Log *slog.Logger
}

// Service answers for all clients of one backend.
type Service struct {
	config    Config
	knowledge *lru.Cache[view, *knowledge]
	decisions *cache.Memo[decisionKey, decision]
}

const (
	keptViews     = 64
	keptDecisions = 4096
)

// New returns a Service with empty caches.
func New(config Config) *Service {
	knowledge, _ := lru.New[view, *knowledge](keptViews)
	return &Service{config, knowledge, cache.NewMemo[decisionKey, decision](keptDecisions)}
}

// NewHandler is a wire.Server's NewHandler.
func (s *Service) NewHandler(params map[string]string) wire.Handler {
	return &client{service: s, needsTip: params["application_name"] == "psql"}
}

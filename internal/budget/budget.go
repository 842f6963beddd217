// Package budget rations a model among roles.
package budget

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"pgjury/cache"
	"pgjury/ensemble"
)

// Limits are the operator's. Zero means none.
type Limits struct {
	Calls       int   // to the model at once
	JuryTokens  int64 // for one jury
	PerMinute   int   // juries for one role
	DailyTokens int64 // for one role, on all proxies that share the store
}

// Exceeded is the error for a request that is over a limit.
type Exceeded string

func (e Exceeded) Error() string { return string(e) }

// A Budget is safe for concurrent use.
type Budget struct {
	limits Limits
	store  *cache.Store
	queue  queue

	mu       sync.Mutex
	accounts map[string]*account
}

type account struct {
	rate    *rate.Limiter
	counter string // names the role and the day
	spent   atomic.Int64
}

// New returns a Budget. The store may be nil.
func New(limits Limits, store *cache.Store) *Budget {
	return &Budget{limits: limits, store: store, queue: queue{places: limits.Calls}, accounts: map[string]*account{}}
}

// Waiting is the number of calls in the queue.
func (b *Budget) Waiting() int { return b.queue.length() }

func (b *Budget) account(role string) *account {
	counter := "tokens " + time.Now().UTC().Format(time.DateOnly) + " " + role
	b.mu.Lock()
	defer b.mu.Unlock()
	if a := b.accounts[role]; a == nil || a.counter != counter {
		b.accounts[role] = &account{rate: rate.NewLimiter(rate.Limit(b.limits.PerMinute)/60, b.limits.PerMinute), counter: counter}
	}
	return b.accounts[role]
}

// Admit returns the model for one jury of the role's, unless it is over a limit.
func (b *Budget) Admit(role string, model ensemble.Model) (ensemble.Model, error) {
	a := b.account(role)
	if b.limits.PerMinute > 0 && !a.rate.Allow() {
		return nil, Exceeded(fmt.Sprintf("role %q has called a jury more than %d times a minute (--rate)", role, b.limits.PerMinute))
	}
	if b.limits.DailyTokens > 0 {
		if total, ok := b.store.Total(a.counter); ok && total > a.spent.Load() {
			a.spent.Store(total)
		}
	}
	m := &metered{Budget: b, account: a, role: role, model: model}
	return m, m.check()
}

// metered is the model of one jury.
type metered struct {
	*Budget
	account *account
	role    string
	model   ensemble.Model
	spent   atomic.Int64
}

func (m *metered) check() error {
	switch limits := m.limits; {
	case limits.DailyTokens > 0 && m.account.spent.Load() >= limits.DailyTokens:
		return Exceeded(fmt.Sprintf("role %q has used its %d tokens for today (--daily-tokens)", m.role, limits.DailyTokens))
	case limits.JuryTokens > 0 && m.spent.Load() >= limits.JuryTokens:
		return Exceeded(fmt.Sprintf("the jury has used its %d tokens (--max-tokens)", limits.JuryTokens))
	}
	return nil
}

func (m *metered) Complete(ctx context.Context, req ensemble.Request) (reply ensemble.Reply, err error) {
	if err := m.queue.enter(ctx, m.role); err != nil {
		return reply, err
	}
	defer m.queue.leave()
	if err := m.check(); err != nil {
		return reply, err
	}
	defer func() { // this is the jury's own goroutine, where a panic would end every connection
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the call to the model went wrong: %v", cause)
		}
	}()
	if reply, err = m.model.Complete(ctx, req); err == nil || ctx.Err() != nil { // a cancelled call is billed too
		tokens := int64(cmp.Or(reply.Usage.Prompt+reply.Usage.Completion, estimate(req, reply)))
		m.spent.Add(tokens)
		m.account.spent.Add(tokens)
		m.store.Add(m.account.counter, tokens)
	}
	return reply, err
}

// estimate stands in where an endpoint reports no usage.
func estimate(req ensemble.Request, reply ensemble.Reply) int {
	const bytesPerToken = 4
	size := len(reply.Text)
	for _, message := range req.Messages {
		size += len(message.Content)
	}
	return size / bytesPerToken
}

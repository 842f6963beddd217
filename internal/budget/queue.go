package budget

import (
	"context"
	"slices"
	"sync"
)

// A queue hands out places to the roles in turn, so that one with many calls cannot starve another.
type queue struct {
	places int // 0 is any number

	mu    sync.Mutex
	taken int
	lines []*line // the next to be served first
}

// A line holds the waiting calls of one role, and is never empty.
type line struct {
	role  string
	calls []chan struct{}
}

func (q *queue) enter(ctx context.Context, role string) error {
	admitted := q.join(role)
	select {
	case <-admitted:
		return nil
	case <-ctx.Done():
	}
	if !q.withdraw(admitted) {
		q.leave()
	}
	return ctx.Err()
}

func (q *queue) join(role string) chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	admitted := make(chan struct{})
	if q.places == 0 || q.taken < q.places {
		q.taken++
		close(admitted)
	} else if i := slices.IndexFunc(q.lines, func(l *line) bool { return l.role == role }); i >= 0 {
		q.lines[i].calls = append(q.lines[i].calls, admitted)
	} else {
		q.lines = append(q.lines, &line{role, []chan struct{}{admitted}})
	}
	return admitted
}

// withdraw reports false if the call has a place already.
func (q *queue) withdraw(call chan struct{}) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i, l := range q.lines {
		if at := slices.Index(l.calls, call); at >= 0 {
			if l.calls = slices.Delete(l.calls, at, at+1); len(l.calls) == 0 {
				q.lines = slices.Delete(q.lines, i, i+1)
			}
			return true
		}
	}
	return false
}

// leave passes a place on.
func (q *queue) leave() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.lines) == 0 {
		q.taken--
		return
	}
	next := q.lines[0]
	close(next.calls[0])
	if q.lines, next.calls = q.lines[1:], next.calls[1:]; len(next.calls) > 0 {
		q.lines = append(q.lines, next)
	}
}

func (q *queue) length() (n int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, l := range q.lines {
		n += len(l.calls)
	}
	return n
}

package ensemble

import (
	"context"
	"time"
)

// Model is a chat model. Complete must be safe for concurrent use and return
// promptly once ctx ends.
type Model interface {
	Complete(ctx context.Context, req Request) (Reply, error)
}

// Role says who speaks a Message.
type Role string

// The roles of a chat.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is one turn of a chat.
type Message struct {
	Role    Role
	Content string
}

// Request asks for the next turn of a chat.
type Request struct {
	Messages    []Message
	Temperature float32
	Seed        int
	MaxTokens   int // of visible text; a model that reasons first is given more
}

// Reply is the model's turn, without its hidden reasoning.
type Reply struct {
	Text      string
	Truncated bool // the text was cut off at the token limit
	Usage     Usage
}

// Usage is the cost of calls to a model. Cached is the part of the Prompt tokens
// that the model's server took from its prefix cache.
type Usage struct {
	Prompt, Cached, Completion int

	Calls int
	Time  time.Duration // the sum over the calls, however many ran at once
}

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.Prompt += other.Prompt
	u.Cached += other.Cached
	u.Completion += other.Completion
	u.Calls += other.Calls
	u.Time += other.Time
}

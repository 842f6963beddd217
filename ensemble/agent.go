package ensemble

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Outcome is how an agent's work ended.
type Outcome string

// The outcomes of an agent.
const (
	Answered    Outcome = "answered"     // it submitted a query that ran
	Failed      Outcome = "failed"       // it submitted nothing that ran
	Declined    Outcome = "unanswerable" // it says that the data cannot answer
	Wrote       Outcome = "write"        // it submitted a write, which was not run
	ModelFailed Outcome = "model error"  // the model did not reply
	Stopped     Outcome = "not needed"   // the run ended without it
)

// Agent is the record of one agent's work.
type Agent struct {
	Skill   string
	SQL     string // its last submission; never a trial
	Outcome Outcome
	Reason  string // why the outcome is not Answered
	Group   int    // agents with the same result share a number, from 1; 0 without a result
	Wins    int    // of its group before the judge
	Turns   int    // replies so far; before the first it has seen no result and no error
	Usage   Usage
	Time    time.Duration
	Chat    []Message // the prompt, the replies and the feedback
	Drafts  []Draft   // all its SQL, trials too

	unaided  bool
	seed     int
	tokens   int
	mistakes []string
	result   Result
}

// Draft is SQL as an agent wrote it.
type Draft struct {
	SQL   string
	Fault *Rejection // nil if it ran as written
}

const (
	maxCorrections = 2
	maxTurns       = 4

	// A small model can ramble until it is cut off, so an agent starts with
	// little room, and gets more if it ran out while still getting somewhere.
	firstTokens, moreTokens = 320, 2048
	maxReply                = 128 << 10 // bytes, for an endpoint that ignores the limit
	temperature             = 0.3
)

// request asks for the agent's next turn. The first agent gives the model's
// likeliest answer, and the others sample.
func (a *Agent) request(task Task) Request {
	req := Request{Messages: slices.Clip(a.Chat), Seed: a.seed, MaxTokens: a.tokens + len(task.SQL)/2}
	if a.seed > 1 || len(a.mistakes) > 0 {
		req.Temperature = temperature
	}
	return req
}

// step plays the model's reply. The agent then has an Outcome, or its Chat ends
// with feedback for another turn.
func (a *Agent) step(ctx context.Context, db memo, task Task, reply Reply) error {
	if a.Turns++; len(reply.Text) > maxReply {
		a.Reason = "its reply is far longer than was asked for"
		a.fail()
		return nil
	}
	a.Chat = append(a.Chat, Message{Assistant, escapeTokens(reply.Text)})
	m := parseReply(reply)
	if m.kind == unreadable && reply.Truncated {
		if loops(reply.Text) {
			a.fail()
			return nil
		}
		a.tokens = moreTokens
	}
	feedback, err := a.play(ctx, db, m)
	if err != nil || a.Outcome != "" {
		return err
	}
	switch {
	case a.Turns == maxTurns || a.unaided:
		a.fail()
		return nil
	case a.Turns == maxTurns-1:
		feedback = paragraphs(feedback, askToFinish)
	}
	a.Chat = append(a.Chat, Message{User, paragraphs(feedback, task.goal())})
	return nil
}

func (a *Agent) play(ctx context.Context, db memo, m move) (feedback string, err error) {
	switch m.kind {
	case decline:
		a.Outcome, a.SQL, a.Reason = Declined, "", m.text
		return "", nil
	case unreadable:
		a.stumble(askForSQL)
		return askForSQL, nil
	case submit, trial:
	}
	tried, err := db.try(ctx, m.text, m.kind == trial)
	if err != nil {
		return "", err
	}
	fault := cmp.Or(tried.rejection, tried.result.Fault)
	a.Drafts = append(a.Drafts, Draft{m.text, fault})
	switch {
	case tried.rejection != nil || fault != nil && a.unaided:
		return a.reject(m, fault), nil
	case m.kind == trial:
		return paragraphs(section("Result", "", tried.result.Preview), askToGoOn), nil
	}
	a.Outcome, a.SQL, a.Reason, a.result = Answered, cmp.Or(tried.result.Mended, m.text), "", tried.result
	return "", nil
}

func (a *Agent) reject(m move, why *Rejection) (feedback string) {
	if m.kind == submit || why.Write {
		a.SQL, a.Reason = m.text, why.Reason
	}
	if why.Write { // feedback would coax it into some SELECT that nobody asked for
		a.Outcome = Wrote
		return ""
	}
	a.stumble(why.Reason)
	return paragraphs(Line("Error", why.Reason), askToCorrect)
}

// stumble records a mistake, and gives up on an agent that is getting nowhere.
// Repeated SQL repeats its error, so that stops it too.
func (a *Agent) stumble(mistake string) {
	if slices.Contains(a.mistakes, mistake) || len(a.mistakes) == maxCorrections {
		a.fail()
	}
	a.mistakes = append(a.mistakes, mistake)
}

func (a *Agent) fail() { a.Outcome, a.Reason = Failed, cmp.Or(a.Reason, "it submitted no query") }

package llm

import (
	"errors"
	"fmt"
	"hash/maphash"
	"net/http"
	"strings"
	"unicode"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/sashabaranov/go-openai"

	"pgjury/ensemble"
)

// quirk is a set of ways in which an endpoint needs requests changed.
type quirk uint32

const (
	noTemperature quirk = 1 << iota
	noSeed
	noMaxTokens // it wants max_completion_tokens
	reasons     // hidden reasoning counts against the token limit
)

// refused returns the quirks that an error reveals. go-openai refuses some
// parameters itself, going by the model's name.
func refused(err error) (found quirk) {
	var status *statusError
	switch {
	case errors.Is(err, openai.ErrReasoningModelMaxTokensDeprecated):
		return noMaxTokens | reasons
	case errors.Is(err, openai.ErrReasoningModelLimitationsOther), errors.Is(err, openai.ErrReasoningSamplingUnsupported):
		return noTemperature
	case !errors.As(err, &status) || status.code != http.StatusBadRequest && status.code != http.StatusUnprocessableEntity:
		return 0
	}
	for parameter, q := range map[string]quirk{"temperature": noTemperature, "seed": noSeed, "max_tokens": noMaxTokens | reasons} {
		if strings.Contains(strings.ToLower(status.body), parameter) {
			found |= q
		}
	}
	return found
}

// withoutThoughts removes a leading <think> block, whose opening tag may have
// been part of the prompt, and reports whether there was one.
func withoutThoughts(text string) (string, bool) {
	text = strings.TrimSpace(text)
	opened, end := strings.HasPrefix(text, "<think>"), "\n</think>"
	if opened || strings.HasPrefix(text, "</think>") {
		end = "</think>"
	}
	if _, after, closed := strings.Cut(text, end); closed || opened {
		return strings.TrimSpace(after), true
	}
	return text, false
}

// promptSizes remembers how many tokens recent conversations had, by hash.
type promptSizes struct {
	seed   maphash.Seed
	tokens *lru.Cache[uint64, int]
}

func newPromptSizes() promptSizes {
	tokens, _ := lru.New[uint64, int](1024) // fails only for a size below 1
	return promptSizes{maphash.MakeSeed(), tokens}
}

// check fails if an endpoint read fewer tokens than the messages must have, as
// when Ollama silently drops the oldest. Each word is at least one token, and a
// conversation's earlier turns are as long as they were last time.
func (p promptSizes) check(messages []ensemble.Message, read int, isOllama bool) error {
	const smallContext = 1024 // nothing shorter is cut, and some gateways report token counts that are made up
	var hash maphash.Hash
	hash.SetSeed(p.seed)
	least := 0
	for _, m := range messages {
		if earlier, ok := p.tokens.Get(hash.Sum64()); ok {
			least = max(least, earlier*98/100)
		}
		least += len(strings.FieldsFunc(m.Content, func(r rune) bool { return !unicode.IsLetter(r) })) * 9 / 10
		_, _ = hash.WriteString(m.Content + "\x00")
	}
	if least > smallContext && read < least && (read > smallContext || isOllama && read > 0) {
		return fmt.Errorf("it read only %d tokens of a prompt of at least %d; raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH=8192)", read, least)
	}
	p.tokens.Add(hash.Sum64(), read)
	return nil
}

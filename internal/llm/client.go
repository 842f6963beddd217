// Package llm reaches chat models: any OpenAI-compatible endpoint, or a
// llama-server that it runs itself. Its errors hold no credentials.
package llm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sashabaranov/go-openai"

	"pgjury/ensemble"
)

// Config names an endpoint.
type Config struct {
	URL   string // the base URL; one without a path gets /v1
	Model string // if empty, the endpoint's only model
	Key   string // if not empty, sent as a bearer token
}

// Client is an ensemble.Model behind an OpenAI-compatible endpoint.
type Client struct {
	base   *url.URL // nil if the URL is invalid
	key    string
	http   *http.Client
	stream bool // so that llama-server notices a hang-up at its next token

	model   atomic.Value  // string
	quirks  atomic.Uint32 // what the endpoint was found to need
	prompts promptSizes
}

// New returns a Client. It makes no request; Complete reports a bad Config.
func New(config Config) *Client {
	c := &Client{key: strings.TrimSpace(config.Key), http: newHTTPClient(http.ProxyFromEnvironment), prompts: newPromptSizes()}
	c.model.Store(config.Model)
	if u, err := url.Parse(config.URL); err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https") {
		if u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions"); u.Path == "" {
			u.Path = "/v1"
		}
		c.base = u
	}
	return c
}

// Close closes idle connections. The Client stays usable.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Complete implements ensemble.Model.
func (c *Client) Complete(ctx context.Context, req ensemble.Request) (ensemble.Reply, error) {
	if c.base == nil {
		return ensemble.Reply{}, errors.New("the model URL must look like http://HOST:PORT/v1 or https://HOST/v1")
	}
	start := time.Now()
	reply, err := c.complete(ctx, req)
	switch {
	case err == nil:
		reply.Usage.Calls, reply.Usage.Time = 1, time.Since(start)
		return reply, nil
	case ctx.Err() != nil:
		return ensemble.Reply{}, ctx.Err()
	}
	return ensemble.Reply{}, fmt.Errorf("model endpoint %s: %s", c.base.Host, c.redact(err.Error()))
}

// complete repeats the request for as long as each outcome reveals a new quirk.
// Quirks are remembered only once they have worked.
func (c *Client) complete(ctx context.Context, req ensemble.Request) (ensemble.Reply, error) {
	model, err := c.modelName(ctx)
	if err != nil {
		return ensemble.Reply{}, err
	}
	var spent ensemble.Usage
	for known := quirk(c.quirks.Load()); ; {
		reply, reasoned, err := c.chat(ctx, model, req, known)
		found := refused(err) &^ known
		if reasoned && reply.Truncated {
			found = reasons &^ known
		}
		if found != 0 {
			known |= found
			spent.Add(reply.Usage)
			continue
		}
		if err == nil {
			c.quirks.Or(uint32(known))
			reply.Usage.Add(spent)
		}
		return reply, err
	}
}

func (c *Client) modelName(ctx context.Context) (string, error) {
	if name, _ := c.model.Load().(string); name != "" {
		return name, nil
	}
	list, err := (&exchange{Client: c}).api().ListModels(ctx)
	if err != nil {
		return "", fmt.Errorf("no model is named with --model, and listing them failed: %w", plain(err))
	}
	var names []string
	for _, m := range list.Models {
		names = append(names, m.ID)
	}
	if len(names) != 1 {
		slices.Sort(names)
		return "", fmt.Errorf("name a model with --model; there are %d: %s", len(names), strings.Join(names, ", "))
	}
	c.model.Store(names[0])
	return names[0], nil
}

// chat asks once, and also reports whether the model reasoned before replying.
func (c *Client) chat(ctx context.Context, model string, req ensemble.Request, known quirk) (reply ensemble.Reply, reasoned bool, err error) {
	x := &exchange{Client: c, zeroTemperature: req.Temperature == 0 && known&noTemperature == 0}
	send := x.api().CreateChatCompletion
	if c.stream {
		send = x.collectStream
	}
	resp, err := send(ctx, chatRequest(model, req, known))
	if err != nil {
		return reply, false, plain(err)
	}
	if len(resp.Choices) == 0 {
		return reply, false, fmt.Errorf("the reply holds no message: %s", errorText(x.body))
	}
	choice := resp.Choices[0]
	if choice.FinishReason == openai.FinishReasonContentFilter || choice.Message.Refusal != "" {
		return reply, false, fmt.Errorf("the model declined to answer. %s", choice.Message.Refusal)
	}
	reply.Text, reasoned = withoutThoughts(choice.Message.Content)
	reply.Truncated = choice.FinishReason == openai.FinishReasonLength
	reply.Usage = ensemble.Usage{Prompt: resp.Usage.PromptTokens, Completion: resp.Usage.CompletionTokens, Cached: x.cachedTokens()}
	if details := resp.Usage.PromptTokensDetails; details != nil {
		reply.Usage.Cached = max(reply.Usage.Cached, details.CachedTokens)
	}
	details := resp.Usage.CompletionTokensDetails
	reasoned = reasoned || reply.Text == "" || choice.Message.ReasoningContent != "" || details != nil && details.ReasoningTokens > 0
	if !c.stream { // our own server refuses a long prompt outright
		err = c.prompts.check(req.Messages, reply.Usage.Prompt, resp.SystemFingerprint == "fp_ollama")
	}
	return reply, reasoned, err
}

func chatRequest(model string, req ensemble.Request, known quirk) openai.ChatCompletionRequest {
	const reasoningRoom = 4096
	chat := openai.ChatCompletionRequest{Model: model}
	for _, m := range req.Messages {
		chat.Messages = append(chat.Messages, openai.ChatCompletionMessage{Role: string(m.Role), Content: m.Content})
	}
	if known&noTemperature == 0 {
		chat.Temperature = req.Temperature
	}
	if known&noSeed == 0 {
		chat.Seed = &req.Seed
	}
	limit := req.MaxTokens
	if known&reasons != 0 && limit > 0 {
		limit += reasoningRoom
	}
	if known&noMaxTokens != 0 {
		chat.MaxCompletionTokens = limit
	} else {
		chat.MaxTokens = limit //nolint:staticcheck // deprecated by OpenAI, but the only limit that Ollama reads
	}
	return chat
}

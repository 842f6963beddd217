package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// chunk is a piece of llama-server's reply. With timings_per_token, each has the counts so far.
type chunk struct {
	openai.ChatCompletionStreamResponse
	Timings *struct {
		Cached    int `json:"cache_n"`
		Read      int `json:"prompt_n"`
		Predicted int `json:"predicted_n"`
	}
}

// collectStream asks for a streamed reply and puts it together. It cuts off one that goes round in circles.
func (x *exchange) collectStream(ctx context.Context, chat openai.ChatCompletionRequest) (resp openai.ChatCompletionResponse, err error) {
	stream, err := x.api().CreateChatCompletionStream(ctx, chat)
	if err != nil {
		return resp, err
	}
	defer func() { _ = stream.Close() }()
	var whole openai.ChatCompletionChoice
	for text := &whole.Message.Content; ; {
		var c chunk
		raw, err := stream.RecvRaw()
		if errors.Is(err, io.EOF) && whole.FinishReason != "" {
			break
		} else if err = cmp.Or(err, json.Unmarshal(raw, &c)); err != nil {
			return resp, fmt.Errorf("the reply broke off: %w", err)
		}
		if t := c.Timings; t != nil {
			resp.Usage = openai.Usage{
				PromptTokens: t.Cached + t.Read, CompletionTokens: t.Predicted, PromptTokensDetails: &openai.PromptTokensDetails{CachedTokens: t.Cached},
			}
		}
		for _, part := range c.Choices {
			*text += part.Delta.Content
			whole.FinishReason = cmp.Or(part.FinishReason, whole.FinishReason)
		}
		if whole.FinishReason == "" && circles(*text) {
			whole.FinishReason = openai.FinishReasonLength
			break
		}
	}
	resp.Choices = append(resp.Choices, whole)
	return resp, nil
}

// circles reports whether text ends in a long run of one phrase, whatever its indentation.
func circles(text string) bool {
	const longestPhrase, shortestRun = 200, 90
	text = strings.Join(strings.Fields(text[max(0, len(text)-8*longestPhrase):]), " ")
	for phrase := 1; phrase <= longestPhrase; phrase++ {
		run := max(3*phrase, shortestRun)
		if end := text[max(0, len(text)-run):]; len(end) == run && end[phrase:] == end[:run-phrase] {
			return true
		}
	}
	return false
}

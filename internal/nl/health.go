package nl

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"pgjury/wire"
)

// modelRest is how long repairs do without a model that has let one down.
const modelRest = 30 * time.Second

// health keeps applications from waiting for a model that is down or too slow.
type health struct{ last atomic.Pointer[letdown] }

type letdown struct {
	at     time.Time
	missed time.Duration // a repair with a longer deadline may still try
}

// note records why a repair's jury came to no end. A model that fails at once
// keeps nobody waiting, and may have refused only this request.
func (h *health) note(ctx context.Context, s *scope, err error, took time.Duration) {
	if errors.Is(context.Cause(ctx), errTimeout) {
		h.last.Store(&letdown{time.Now(), s.Timeout})
	} else if ctx.Err() == nil && asError(err).Code == codeNoModel && took > longWork {
		h.last.Store(&letdown{time.Now(), math.MaxInt64})
	}
}

// check says why a repair should not call the model now. Only a person waits for one to load.
func (h *health) check(s *scope, loading string) error {
	if loading != "" && s.Repair != repairEager {
		return wire.Errorf(codeNoModel, "%s", loading)
	}
	if last := h.last.Load(); last != nil && time.Since(last.at) < modelRest && s.Timeout <= last.missed {
		return wire.Errorf(codeNoModel, "the model was down or too slow a moment ago")
	}
	return nil
}

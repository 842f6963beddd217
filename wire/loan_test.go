package wire_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/internal/pgtest"
	"pgjury/internal/proxytest"
	"pgjury/wire"
)

// borrower answers the Query "borrow" by calling itself.
type borrower func(context.Context, *wire.Loan)

func (borrower) Claims(msg wire.Message, _ bool) bool                        { return string(msg.Body) == "borrow\x00" }
func (borrower) ClaimsFailure(wire.Message, *wire.Error) bool                { return false }
func (borrower) Mend(context.Context, *wire.Loan, wire.Message, *wire.Error) {}

func (b borrower) Serve(ctx context.Context, loan *wire.Loan, _ wire.Message) bool {
	b(ctx, loan)
	loan.Tell(idle)
	return true
}

func lendTo(t *testing.T, b borrower) (raw *proxytest.Raw, address string) {
	db := pgtest.NewDB(t, "")
	address = url(proxytest.Start(t, &wire.Server{NewHandler: handledBy(b)}, backendURL(db)), "postgres", db.Name, "sslmode=disable")
	return dial(t, address), address
}

func TestTheClientSeesOnlyWhatIsForwardedAndWhatIsItsOwn(t *testing.T) {
	raw, _ := lendTo(t, func(ctx context.Context, loan *wire.Loan) {
		loan.Send(proxytest.Batch("select generate_series(1, 200000)", "notify news")...)
		loan.Forward(proxytest.Statement("select 7")...)
		loan.Forward(proxytest.Statement("select nothing")...)
		loan.Send(endBatch)
		rows := 0
		err := loan.Wait(ctx, func(msg pgproto3.BackendMessage) {
			if _, ok := msg.(*pgproto3.DataRow); ok {
				rows++
			}
		})
		if rows != 200000 || err == nil || loan.State().Status != wire.Idle {
			t.Errorf("got %d rows, %v, %+v", rows, err, loan.State())
		}
	})
	raw.Send(query("listen news"), query("borrow"), query("select 8"))
	raw.Expect("C Z:I A 1 2 D:7 C Z:I T D:8 C Z:I")
}

func TestARowTooLargeToBorrowIsAnError(t *testing.T) {
	raw, _ := lendTo(t, func(ctx context.Context, loan *wire.Loan) {
		loan.Send(proxytest.Batch("select repeat(repeat('x', 1000), 70000)")...)
		if err := loan.Wait(ctx, nil); err == nil || err.Error() != "a row is larger than 64 MB" {
			t.Errorf("got %v", err)
		}
	})
	raw.Send(query("borrow"), query("select 8"))
	raw.Expect("Z:I T D:8 C Z:I")
}

func TestAPanicEndsThatConnectionAlone(t *testing.T) {
	raw, address := lendTo(t, func(context.Context, *wire.Loan) { panic("broken") })
	bystander := connect(t, address)
	raw.Send(query("borrow"))
	expectFatal(t, raw.Frontend, "internal error")
	if value(t, bystander, "select 1") != "1" {
		t.Error("another connection suffered")
	}
}

func TestABackendThatDiesWhileLent(t *testing.T) {
	outcome := make(chan error, 1)
	raw, _ := lendTo(t, func(ctx context.Context, loan *wire.Loan) {
		loan.Send(proxytest.Batch("select pg_terminate_backend(pg_backend_pid())")...)
		outcome <- loan.Wait(ctx, nil)
	})
	raw.Send(query("borrow"))
	expectFatal(t, raw.Frontend, "administrator command")
	expectError(t, <-outcome, wire.ErrClosed.Error())
}

func TestAnswersDoNotPileUpForAClientThatStopsReading(t *testing.T) {
	var answers atomic.Int32
	large := &pgproto3.NoticeResponse{Message: strings.Repeat("x", 1<<20)}
	raw, address := lendTo(t, func(_ context.Context, loan *wire.Loan) {
		answers.Add(1)
		loan.Tell(large)
	})
	raw.Send(slices.Repeat(flight{query("borrow")}, 200)...)
	value(t, connect(t, address), "select pg_sleep(0.3)")
	if n := answers.Load(); n > 50 {
		t.Errorf("%d MB were queued", n)
	}
	raw.Expect(strings.Repeat("Z:I ", 200))
}

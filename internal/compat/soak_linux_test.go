//go:build compat

package compat

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"pgjury/internal/proxytest"
)

var soakTime = flag.Duration("soak", 0, "how long TestSoak runs")

// Of the clients, the steady ones only transfer and echo, so their load does not depend on the model.
const soakClients, steadyClients = 200, 150

// The model goes through these in turn, several times.
var moods = []string{"well", "hung", "well", "hung", "429", "junk", "huge", "dead"}

const soakRounds = 5

type soak struct {
	t    *testing.T
	url  string
	mood atomic.Value

	mu       sync.Mutex
	echoes   map[string][]time.Duration // by mood
	outcomes map[string]int
}

var echoAsked = regexp.MustCompile(`echo (\d+)`)

func (s *soak) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	text := "```sql\nSELECT bid + 7300001 FROM pgbench_branches WHERE bid = 7300002\n```"
	if asked := echoAsked.FindSubmatch(body); asked != nil {
		text = fmt.Sprintf("```sql\nSELECT %s + bid - 1 FROM pgbench_branches WHERE bid = 1\n```", asked[1])
	}
	switch s.mood.Load() {
	case "hung":
		<-r.Context().Done()
	case "429":
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	case "junk":
		fmt.Fprint(w, []string{"<html>\xff", `{"choices":[{}]}`, `{"choices":[{"message":{"content":"UPDATE pgbench_accounts SET abalance = 1"}}]}`}[rand.N(3)])
	case "huge":
		fmt.Fprintf(w, `{"choices":[{"message":{"content":"%s"}}]}`, hugeText)
	case "dead":
		panic(http.ErrAbortHandler)
	default:
		time.Sleep(200 * time.Millisecond)
		fmt.Fprintf(w, `{"choices":[{"message":{"content":%q},"finish_reason":"stop"}]}`, text)
	}
}

var hugeText = strings.Repeat("x", 20<<20)

// step does one thing. Whatever comes back must be an error, or the answer to that very request.
func (s *soak) step(conn *pgconn.PgConn, steady bool) {
	n, kind := strconv.Itoa(1+rand.N(1<<30)), "transfer"
	if rand.N(2) == 0 {
		kind = "echo"
	}
	if !steady && rand.N(2) == 0 {
		kind = []string{"question", "ask", "in a transaction", "slip", "jury repair", "cancelled question", "cancelled sleep"}[rand.N(7)]
	}
	sql := map[string]string{
		"echo": "select " + n, "question": "nl: echo " + n, "ask": "select * from nl.ask('echo " + n + "')", "in a transaction": "nl: echo " + n,
		"slip": "select " + n + " + bid - bid from pgbench_branches where bid = 1 order by bbalanse", "jury repair": "select bid + " + n + " from pgbench_branches where bid 1",
		"cancelled question": "nl: echo " + n, "cancelled sleep": "select " + n + " from pg_sleep(1)",
	}[kind]
	var cancelling sync.WaitGroup
	if strings.HasPrefix(kind, "cancelled") {
		cancelling.Go(func() { time.Sleep(rand.N(300 * time.Millisecond)); _ = conn.CancelRequest(context.Background()) })
	}
	if kind == "in a transaction" || kind == "transfer" {
		firstCell(conn, "begin")
	}
	mood, start, got := s.mood.Load().(string), time.Now(), n
	if sql != "" {
		got = firstCell(conn, sql)
	}
	took := time.Since(start)
	if cancelling.Wait(); conn.TxStatus() != 'I' {
		transfer(conn)
	}
	if kind == "jury repair" { // it adds one
		i, _ := strconv.Atoi(n)
		n = strconv.Itoa(i + 1)
	}
	s.note(kind, mood, got, n, took)
}

// transfer is pgbench's, in a transaction that has begun.
func transfer(conn *pgconn.PgConn) {
	aid, tid, bid, delta := 1+rand.N(1_000_000), 1+rand.N(100), 1+rand.N(10), rand.N(10001)-5000
	for _, sql := range []string{
		"UPDATE pgbench_accounts SET abalance = abalance + %[4]d WHERE aid = %[1]d", "SELECT abalance FROM pgbench_accounts WHERE aid = %[1]d",
		"UPDATE pgbench_tellers SET tbalance = tbalance + %[4]d WHERE tid = %[2]d", "UPDATE pgbench_branches SET bbalance = bbalance + %[4]d WHERE bid = %[3]d",
		"INSERT INTO pgbench_history (aid, tid, bid, delta) VALUES (%d, %d, %d, %d)",
	} {
		firstCell(conn, fmt.Sprintf(sql, aid, tid, bid, delta))
	}
	firstCell(conn, "commit")
}

func (s *soak) note(kind, mood, got, want string, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case strings.HasPrefix(got, "error"):
		s.outcomes[kind+": error"]++
	case got == want || kind == "ask" && strings.HasSuffix(got, " "+want+"}"):
		if s.outcomes[kind]++; kind == "echo" {
			s.echoes[mood] = append(s.echoes[mood], took)
		}
	default:
		s.t.Errorf("%s: got %.100q, want %s", kind, got, want)
	}
}

// client returns its connection, still open, once ctx has ended.
func (s *soak) client(ctx context.Context, steady bool) (conn *pgconn.PgConn) {
	for ctx.Err() == nil {
		time.Sleep(rand.N(400 * time.Millisecond))
		if conn == nil || conn.IsClosed() {
			conn, _ = pgconn.Connect(context.Background(), s.url)
		} else {
			s.step(conn, steady)
		}
	}
	return conn
}

func TestSoak(t *testing.T) {
	if *soakTime == 0 {
		t.Skip("make soak runs it")
	}
	pg, dir := startPostgres(t, "15", ""), t.TempDir()
	database := pg.newDatabase(t, "")
	_, err := output(pg.program(t, "pgbench", "-i", "-s", "10", pg.URL(database)))
	proxytest.Check(t, err)
	s := &soak{t: t, echoes: map[string][]time.Duration{}, outcomes: map[string]int{}}
	s.mood.Store("well")
	model := httptest.NewServer(s)
	defer model.Close()
	onSmallDisk := []string{"unshare", "-Urm", "sh", "-c", `mount -t tmpfs -o size=64m none "$0" && exec "$@"`, dir}
	r := startReplica(t, onSmallDisk, pg, model.URL, "--store", dir+"/store.db", "--store-mb", "16", "--repair", "eager", "--timeout", "3s", "--rate", "0")
	s.url = loginURL(r.address, database, "sslmode=disable")
	goroutines := r.metric("go_goroutines")

	ctx, stop := context.WithCancel(t.Context())
	conns := make([]*pgconn.PgConn, soakClients)
	var clients sync.WaitGroup
	for i := range conns {
		clients.Go(func() { conns[i] = s.client(ctx, i < steadyClients) })
	}
	heaps := s.misbehave(pg, database, r, dir)
	stop()
	clients.Wait()

	expect(t, pg.direct(t, database, "select count(*) from pg_stat_activity where state like 'idle in%'"), "0")
	expect(t, pg.direct(t, database, `select count(distinct total) = 1 and (select count(*) from pgbench_history) > 0 from (
		select sum(abalance) from pgbench_accounts union all select sum(tbalance) from pgbench_tellers
		union all select sum(bbalance) from pgbench_branches union all select sum(delta) from pgbench_history) sums(total)`), "t")
	for _, conn := range slices.DeleteFunc(conns, func(c *pgconn.PgConn) bool { return c == nil }) {
		conn.Close(t.Context())
	}
	model.CloseClientConnections()
	proxytest.Eventually(t, "the goroutines have ended", func() bool { return r.metric("connections") == 0 && r.metric("go_goroutines") <= goroutines+4 })
	if r.metric("store_lost_records_total") == 0 || r.metric("store_up") != 1 {
		t.Error("the store's disk was never full, or the store has not come back")
	}
	s.report(heaps)
}

// misbehave returns the least that the heap held in each round, in megabytes.
func (s *soak) misbehave(pg *postgres, database string, r replica, dir string) (heaps []float64) {
	filler := fmt.Sprintf("/proc/%d/root%s/filler", r.Pid, dir)
	for round := range soakRounds {
		var heap []float64
		for i, mood := range moods {
			s.mood.Store(mood)
			switch {
			case round == 1 && mood == "junk": // the server then restarts, and recovers
				pid, _ := strconv.Atoi(pg.direct(s.t, database, "select pid from pg_stat_activity where backend_type = 'checkpointer'"))
				proxytest.Check(s.t, syscall.Kill(pid, syscall.SIGKILL))
			case round == 0 && i == 0:
				if os.WriteFile(filler, make([]byte, 64<<20), 0o600) == nil {
					s.t.Error("the disk did not fill")
				}
			case round == 1 && i == 0:
				proxytest.Check(s.t, os.Remove(filler))
			}
			time.Sleep(*soakTime / time.Duration(soakRounds*len(moods)))
			heap = append(heap, r.metric("go_memstats_heap_alloc_bytes")/(1<<20))
		}
		heaps = append(heaps, slices.Min(heap))
	}
	return heaps
}

func (s *soak) report(heaps []float64) {
	p99 := func(mood string) time.Duration {
		slices.Sort(s.echoes[mood])
		return s.echoes[mood][len(s.echoes[mood])*99/100]
	}
	s.t.Logf("outcomes: %v", s.outcomes)
	s.t.Logf("heap by round: %.0f MB; p99 of an ordinary query: %v with a well model, %v with a hung one", heaps, p99("well"), p99("hung"))
	if heaps[soakRounds-1] > 1.5*heaps[1]+16 {
		s.t.Error("memory has grown")
	}
	if p99("hung") > p99("well")*11/10 {
		s.t.Error("a hung model slows ordinary queries")
	}
	for _, kind := range []string{"question", "ask", "in a transaction", "slip", "jury repair", "cancelled question: error", "cancelled sleep: error"} {
		if s.outcomes[kind] == 0 {
			s.t.Errorf("no %s came about", kind)
		}
	}
}

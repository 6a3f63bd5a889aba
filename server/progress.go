package server

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"go.lsp.dev/protocol"
)

const progressInterval = 200 * time.Millisecond

// A progress is one scan of the workspace, or the reading of one archive, as the user sees it.
type progress struct {
	done, total atomic.Int64
	finish      context.CancelFunc
}

func (p *progress) report(done, total int) {
	p.done.Store(int64(done))
	p.total.Store(int64(total))
}

// beginProgress shows that a scan has begun, in place of any earlier one.
func (s *server) beginProgress() *progress {
	ctx, finish := context.WithCancel(s.ctx)
	p := &progress{finish: finish}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scan != nil {
		s.scan.finish()
	}
	s.scan = p
	if s.client.progress {
		go s.showProgress(ctx, p, "looking for scripts and binaries", func(done, total int64) string {
			return fmt.Sprintf("checked %d of %d files", done, total)
		})
	}
	return p
}

func (s *server) endProgress() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scan.finish()
}

func (s *server) showProgress(work context.Context, p *progress, opening string, describe func(done, total int64) string) {
	token := protocol.String(fmt.Sprint("ldlens/", s.tokens.Add(1)))
	if _, err := s.conn.Call(s.ctx, protocol.MethodWindowWorkDoneProgressCreate, &protocol.WorkDoneProgressCreateParams{Token: token}, nil); err != nil {
		return
	}
	send := func(value any) {
		s.notify(protocol.MethodProgress, &protocol.ProgressParams{Token: token, Value: encode(value)})
	}
	send(&protocol.WorkDoneProgressBegin{Kind: "begin", Title: "ldlens", Message: &opening, Percentage: new(uint32(0))})
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if done, total := p.done.Load(), p.total.Load(); done > 0 && done <= total {
				message := describe(done, total)
				send(&protocol.WorkDoneProgressReport{Kind: "report", Message: &message, Percentage: new(uint32(100 * done / total))})
			}
		case <-work.Done():
			send(&protocol.WorkDoneProgressEnd{Kind: "end"})
			return
		}
	}
}

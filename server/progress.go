package server

import (
	"context"
	"fmt"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"go.lsp.dev/protocol"
)

const progressInterval = 200 * time.Millisecond

// A progress is one scan of the workspace, or the reading of one archive, as the user sees it.
type progress struct {
	done, total atomic.Int64
	work        context.Context // ends at finish
	finish      context.CancelFunc
}

func (s *server) newProgress() *progress {
	work, finish := context.WithCancel(s.ctx)
	return &progress{work: work, finish: finish}
}

func (p *progress) report(done, total int) {
	p.done.Store(int64(done))
	p.total.Store(int64(total))
}

// beginProgress shows that a scan has begun, in place of any earlier one.
func (s *server) beginProgress() *progress {
	p := s.newProgress()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scan != nil {
		s.scan.finish()
	}
	s.scan = p
	if s.client.progress {
		go s.showProgress(p, "looking for scripts and binaries", func(done, total int64) string {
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

// readings returns an Options.Reading that shows each archive which takes long to read.
func (s *server) readings() func(name string, done, total int64) {
	var mu sync.Mutex
	byName := map[string]*progress{}
	return func(name string, done, total int64) {
		mu.Lock()
		defer mu.Unlock()
		switch p := byName[name]; {
		case done == total && p != nil:
			p.finish()
			delete(byName, name)
		case p != nil:
			p.done.Store(done)
			p.total.Store(total)
		case done != total && s.client.progress:
			p, message := s.newProgress(), "reading "+plain(path.Base(name))
			byName[name] = p
			delay := time.AfterFunc(progressInterval, func() { s.showProgress(p, message, func(int64, int64) string { return message }) })
			context.AfterFunc(p.work, func() { delay.Stop() })
		}
	}
}

func (s *server) showProgress(p *progress, opening string, describe func(done, total int64) string) {
	token := protocol.String(fmt.Sprint("ldlens/", s.tokens.Add(1)))
	if _, err := s.conn.Call(s.ctx, protocol.MethodWindowWorkDoneProgressCreate, &protocol.WorkDoneProgressCreateParams{Token: token}, nil); err != nil {
		return
	}
	send := func(value any) {
		s.notify(protocol.MethodProgress, &protocol.ProgressParams{Token: token, Value: encode(value)})
	}
	send(&protocol.WorkDoneProgressBegin{Kind: "begin", Title: "ldlens", Message: &opening, Percentage: new(uint32(0))})
	for {
		select {
		case <-time.After(progressInterval):
			if done, total := p.done.Load(), p.total.Load(); done > 0 && done <= total {
				message := describe(done, total)
				send(&protocol.WorkDoneProgressReport{Kind: "report", Message: &message, Percentage: new(uint32(100 * done / total))})
			}
		case <-p.work.Done():
			send(&protocol.WorkDoneProgressEnd{Kind: "end"})
			return
		}
	}
}

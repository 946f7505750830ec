package storage

import (
	"cmp"
	"context"
	"io"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// marker is the empty file that says a folder is complete.
const marker = "_SUCCESS"

// Pending is an output that nobody sees before Commit. It aborts by itself when its context ends, so
// a job that is stuck elsewhere can exit without leaving anything behind.
type Pending interface {
	io.Writer
	// Commit publishes what was written, unless a write failed or the context has ended.
	// If it fails, it aborts.
	Commit() error
	// Abort drops what was written, and any folder made for it. After Commit it does nothing.
	Abort()
}

// Create starts one file, making its parent folders. While another run writes the same local file
// it fails with fault.Locked; on S3, Commit does so if the object has changed meanwhile. A device,
// pipe or descriptor such as /dev/stdout is written through, not replaced.
func Create(ctx context.Context, location string) (Pending, error) {
	s, err := storeFor(ctx, location)
	if err != nil {
		return nil, err
	}
	if location == "" || strings.HasSuffix(location, "/") {
		return nil, fault.Usage.Errorf("output %q needs a file name", location)
	}
	d, err := s.draft(ctx, location, ifUnchanged)
	if err != nil {
		return nil, err
	}
	return newPending(ctx, d, d.publish), nil
}

// pending remembers a draft's first error, so that a file with a gap is never published.
type pending struct {
	ctx     context.Context
	publish func() error

	mu      sync.Mutex
	draft   draft
	err     error
	unwatch func() bool // nil in a Folder, which aborts its files itself
}

func newPending(ctx context.Context, d draft, publish func() error) *pending {
	p := &pending{ctx: ctx, draft: d, publish: publish}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unwatch = context.AfterFunc(ctx, p.Abort)
	return p
}

// try does a step unless an earlier one has failed or the context has ended.
func (p *pending) try(step func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err = cmp.Or(p.err, p.ctx.Err()); p.err == nil {
		p.err = step()
	}
	return p.err
}

func (p *pending) Write(b []byte) (n int, err error) {
	err = p.try(func() (err error) {
		n, err = p.draft.Write(b)
		return err
	})
	return n, err
}

func (p *pending) flush() error { return p.try(func() error { return p.draft.flush() }) }

func (p *pending) Commit() error {
	defer p.Abort()
	if err := p.flush(); err != nil {
		return err
	}
	return p.try(p.publish)
}

func (p *pending) Abort() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unwatch != nil {
		p.unwatch()
	}
	if p.draft != nil {
		p.draft.discard()
		p.draft, p.err = nil, closed(p.ctx)
	}
}

// closed is the error for using an output after its end.
func closed(ctx context.Context) error { return cmp.Or(ctx.Err(), io.ErrClosedPipe) }

// Folder is a set of files that are published together. The folder has its _SUCCESS marker only
// while they are all there and all of one run. Other files in it are left alone. Like a Pending, it
// aborts by itself when its context ends.
type Folder struct {
	ctx      context.Context
	store    store
	location string

	mu      sync.Mutex
	claim   claim // nil after the end
	names   []string
	files   []*pending
	unwatch func() bool
}

// CreateFolder starts a folder of outputs. While another run writes the same local folder it fails
// with fault.Locked; on S3, Commit does so if another run is publishing.
func CreateFolder(ctx context.Context, location string) (*Folder, error) {
	s, err := storeFor(ctx, location)
	if err != nil {
		return nil, err
	}
	c, err := s.claim(ctx, location)
	if err != nil {
		return nil, err
	}
	f := &Folder{ctx: ctx, store: s, location: location, claim: c}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unwatch = context.AfterFunc(ctx, f.Abort)
	return f, nil
}

// Create adds a file. Each writer may have its own goroutine.
func (f *Folder) Create(name string) (io.Writer, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.claim == nil {
		return nil, closed(f.ctx)
	}
	d, err := f.store.draft(f.ctx, Join(f.location, name), ifAbsent)
	if err != nil {
		return nil, err
	}
	file := &pending{ctx: f.ctx, draft: d}
	f.names, f.files = append(f.names, name), append(f.files, file)
	return file, nil
}

// Commit publishes all files, then the marker. If it fails, it aborts.
func (f *Folder) Commit() error {
	defer f.Abort()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.claim == nil {
		return closed(f.ctx)
	}
	var flushes errgroup.Group
	for _, file := range f.files {
		flushes.Go(file.flush)
	}
	if err := cmp.Or(flushes.Wait(), f.ctx.Err()); err != nil {
		return err
	}

	// The old files go before any new one comes, so that even a reader who ignores the marker never
	// sees two runs side by side. A signal no longer stops this: it would leave neither output.
	ctx, cancel := withGrace(f.ctx)
	defer cancel()
	var steps []func() error
	for _, name := range append([]string{marker}, f.names...) {
		steps = append(steps, func() error { return f.store.remove(ctx, f.location, name) })
	}
	for _, file := range f.files {
		steps = append(steps, file.draft.publish)
	}
	steps = append(steps, func() error { return f.store.mark(ctx, f.location) })
	for _, step := range steps {
		if err := f.claim.hold(ctx); err != nil {
			return err
		}
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// Abort drops the files, and any folder made for them. After Commit it does nothing.
func (f *Folder) Abort() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unwatch(); f.claim == nil {
		return
	}
	for _, file := range f.files {
		file.Abort()
	}
	f.claim.release()
	f.claim = nil
}

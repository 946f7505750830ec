// Package storage finds, reads and writes files, on a local disk or under s3://.
//
// Whatever it writes appears whole or not at all, however the process ends. Its errors carry the
// kinds of package fault and never hold a secret.
package storage

import (
	"context"
	"io"
	"time"
)

// Entry is a file that List found.
type Entry struct {
	Location string
	// Relative is the path below the listed folder or the glob's fixed prefix, with slashes.
	// For a file that was named outright it is the last element of Location.
	Relative string
	// Size is -1 for a pipe or device.
	Size int64
	// Version changes when the file does: it is the ETag or the modification time.
	Version string
}

// File is an open input. ReadAt is safe for concurrent use.
type File interface {
	io.ReaderAt
	io.Closer
	// Size is -1 for a pipe or device, which can be read only through Stream, and only once.
	Size() int64
	// Stream reads the file from its start.
	Stream() io.Reader
}

// Open opens a listed file. Reads fail once ctx ends, or if an S3 object has been replaced since
// it was listed.
func Open(ctx context.Context, e Entry) (File, error) {
	s, err := storeFor(ctx, e.Location)
	if err != nil {
		return nil, err
	}
	return s.open(ctx, e)
}

// A store has the few operations from which files, folders and parts are published.
type store interface {
	// find returns the files that a file name, folder or glob stands for, in any order.
	find(ctx context.Context, location string) ([]Entry, error)
	open(ctx context.Context, e Entry) (File, error)
	// names returns what stands directly in a folder; nothing if there is no such folder.
	names(ctx context.Context, folder string) ([]string, error)
	draft(ctx context.Context, location string, when condition) (draft, error)
	claim(ctx context.Context, folder string) (claim, error)
	// mark writes a folder's empty marker.
	mark(ctx context.Context, folder string) error
	// remove deletes the named files of a folder, in order, if they are there.
	remove(ctx context.Context, folder string, names ...string) error
}

// A draft is a file that readers cannot see yet.
type draft interface {
	io.Writer
	// flush does all that is slow or needs space, so that publish is one short step.
	flush() error
	publish() error
	// discard frees the draft, and may follow publish.
	discard()
}

// A condition says when a draft may be published on a store that has no locks.
type condition int

const (
	always condition = iota
	ifUnchanged
	ifAbsent
)

// A claim is the right to replace the files of a folder.
type claim interface {
	// hold fails if the folder is another run's. It precedes every change.
	hold(ctx context.Context) error
	release()
}

func storeFor(ctx context.Context, location string) (store, error) {
	switch scheme(location) {
	case "":
		return disk{}, nil
	case "s3":
		return connect(ctx, location)
	}
	return nil, unsupported(location)
}

// grace is how long publishing or tidying up may go on after an interruption.
const grace = 750 * time.Millisecond

// withGrace returns a context that ends a little later than ctx.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return later, func() {
		stop()
		cancel()
	}
}

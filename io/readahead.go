package tableio

import (
	"io"
	"slices"
	"sync"

	"github.com/knnpipe/knnpipe/io/internal/decode"
)

const (
	// windowSize is how far past a read its request goes.
	windowSize = 256 << 10
	// mostWindows is enough for a thousand columns that are read side by side.
	mostWindows  = 1024
	spareWindows = 16
)

// readAhead turns the many small reads of headers, pages and narrow columns into fewer requests to
// a remote file.
type readAhead struct {
	file io.ReaderAt
	size int64
	// columns is how many places are read side by side, once that is known. It bounds the windows.
	columns int
	mu      sync.Mutex
	// windows has the latest used last.
	windows []window
}

// window is bytes [start, end) of the file, of which unread have not been handed out.
type window struct {
	start, end, unread int64
	load               func() ([]byte, error)
}

func (r *readAhead) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at, length := offset+int64(n), int64(len(p)-n)
		if at < 0 || at >= r.size {
			return n, io.EOF
		}
		w, found := r.window(at, length)
		if !found {
			rest, err := r.file.ReadAt(p[n:], at)
			return n + rest, err
		}
		data, err := w.load()
		if err != nil {
			return n, err
		}
		n += copy(p[n:], data[at-w.start:])
	}
	return n, nil
}

// window returns a window that holds the first byte of a read, unless the read is large enough to
// be a request of its own. A window is forgotten once it has been read through.
func (r *readAhead) window(at, length int64) (w window, found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch i := slices.IndexFunc(r.windows, func(w window) bool { return w.start <= at && at < w.end }); {
	case i >= 0:
		w = r.windows[i]
		r.windows = slices.Delete(r.windows, i, i+1)
	case length >= windowSize:
		return w, false
	default:
		size := min(length+windowSize, r.size-at)
		w = window{at, at + size, size, sync.OnceValues(func() ([]byte, error) {
			data := make([]byte, size)
			return data, decode.ReadAt(r.file, data, at)
		})}
	}
	if w.unread -= min(length, w.end-at); w.unread > 0 || at+length < w.end {
		if len(r.windows) >= min(mostWindows, 2*r.columns+spareWindows) {
			r.windows = slices.Delete(r.windows, 0, 1)
		}
		r.windows = append(r.windows, w)
	}
	return w, true
}

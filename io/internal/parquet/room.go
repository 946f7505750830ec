package parquet

import (
	"sync"

	"github.com/knnpipe/knnpipe/io/format"
)

// room is the memory that one column leaves to the next, since a file may have thousands. It is no
// sync.Pool, whose buffers would outlive a collection and so count against a memory limit.
type room struct {
	numbers [][]byte // of each pick, in a transient read

	mu    sync.Mutex
	spent []*cursor
}

// roomFor returns the request's room, or a new one.
func roomFor(request format.Request) *room {
	r := new(room)
	if request.Room != nil {
		if earlier, ok := request.Room.Held.(*room); ok {
			r = earlier
		}
		request.Room.Held = r
	}
	r.numbers = append(r.numbers, make([][]byte, max(0, len(request.Picks)-len(r.numbers)))...)
	return r
}

// take returns a blank cursor for a pick, with any buffers that there are.
func (r *room) take(pick int) *cursor {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.spent) == 0 {
		return &cursor{buffer: r.numbers[pick]}
	}
	c := r.spent[len(r.spent)-1]
	r.spent, c.buffer = r.spent[:len(r.spent)-1], r.numbers[pick]
	return c
}

// release ends the use of a pick's cursor, but not of the values that it read.
func (r *room) release(pick int, c *cursor) {
	slots, dictionary, chunk, indexes := c.pages.slots, c.pages.dictionary.data, c.pages.chunk, c.indexes.buffer
	for i := range slots {
		slots[i] = page{data: slots[i].data[:0]}
	}
	r.numbers[pick], *c = c.buffer, cursor{}
	c.pages.slots, c.pages.dictionary.data, c.pages.chunk, c.indexes.buffer = slots, dictionary[:0], chunk[:0], indexes
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spent = append(r.spent, c)
}

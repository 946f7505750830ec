package delimited

import "sync"

// textColumn joins the text of a column's blocks in order. The block whose turn it is writes in
// place, as nearly all do. One that is early leaves its text for the block before it to copy.
type textColumn struct {
	blocks  []block
	memory  *arena
	offsets []int32

	mu sync.Mutex
	// text holds the blocks before turn. While that block is decoded, text belongs to it.
	text  []byte
	turn  int
	early map[int][]byte
}

func (t *textColumn) ends(i int) []int32 { return t.offsets[1+t.blocks[i].at:][:t.blocks[i].kept()] }

func (t *textColumn) decode(i int, p *piece, source cells, missing *missingTokens) {
	ends := t.ends(i)
	size := source.rawSize(len(ends)) + slack
	t.mu.Lock()
	inTurn := t.turn == i
	t.mu.Unlock()
	if inTurn {
		t.reserve(size)
		t.text = p.decodeText(t.text, ends, source, missing)
		t.mu.Lock()
		t.turn++
	} else {
		text := p.decodeText(make([]byte, 0, size), ends, source, missing)
		t.mu.Lock()
		if t.early == nil {
			t.early = map[int][]byte{}
		}
		t.early[i] = text
	}
	defer t.mu.Unlock()
	for t.early[t.turn] != nil {
		t.takeEarly()
	}
}

// takeEarly appends the text that the block in turn has left, if any.
func (t *textColumn) takeEarly() {
	text, ends := t.early[t.turn], t.ends(t.turn)
	for row := range ends {
		ends[row] += int32(len(t.text))
	}
	t.reserve(len(text))
	t.text = append(t.text, text...)
	delete(t.early, t.turn)
	t.turn++
}

// reserve makes room for size bytes of the block in turn. If the text has to move for that, it also
// gets room for as large a part of the later blocks as it has been of those so far.
func (t *textColumn) reserve(size int) {
	needed := len(t.text) + size
	if needed <= cap(t.text) {
		return
	}
	first, now, last := &t.blocks[0], &t.blocks[t.turn], &t.blocks[len(t.blocks)-1]
	done := now.offset + int64(now.size) - first.offset
	later := last.offset + int64(last.size) - first.offset - done
	expected := float64(needed) / float64(done) * float64(later)
	room := needed + int(min(float64(later), 1.1*expected+float64(needed)/4))
	t.text = append(t.memory.take(room)[:0], t.text...)
}

// finish returns the offsets and the text, once all blocks with rows are decoded.
func (t *textColumn) finish() ([]int32, []byte) {
	for t.turn < len(t.blocks) {
		t.takeEarly()
	}
	return t.offsets[:1+len(closeGaps(t.offsets[1:], t.blocks))], t.text
}

package h5

import (
	"cmp"
	"math"
	"slices"
)

const chunkIndexName = "chunk index"

// The kinds of chunk index. A layout before version 4 always has the first.
const (
	oldTreeIndex = iota
	singleChunkIndex
	implicitIndex
	fixedArrayIndex
	extensibleArrayIndex
	newTreeIndex
)

// chunking is how a dataset is cut into equal blocks, and where those are.
type chunking struct {
	// dims is the shape of a chunk, and grid the number of chunks along each dimension.
	dims, grid []uint64
	// size is the bytes in a decoded chunk.
	size    int
	filters []filter
	// plainEdges says that chunks which overhang the dataset skip the filters.
	plainEdges bool
	// chunks are those that were written, in order of number.
	chunks []chunk
}

type chunk struct {
	// number is the chunk's place in the grid, row by row.
	number        uint64
	address, size uint64
	// skipped has a bit for each filter that this chunk did not pass through.
	skipped uint32
}

// readChunking decodes the rest of a chunked layout. Rank is known already before version 3.
func (s *Dataset) readChunking(o *Object, d *decoder, version, rank int) error {
	var (
		flags, kind int
		address     uint64
		dimSize     = 4
	)
	if version >= 4 {
		flags, rank, dimSize = d.byte(), d.byte(), d.byte()
	} else {
		if version == 3 {
			rank = d.byte()
		}
		address = d.address()
	}
	c := &chunking{plainEdges: flags&1 != 0}
	for range s.Dims {
		c.dims = append(c.dims, d.uint(dimSize))
	}
	// The size of a value is listed as one more dimension.
	size := product(product(c.dims...), uint64(s.Type.Size))
	if !d.require(rank == len(s.Dims)+1 && d.uint(dimSize) == uint64(s.Type.Size) && size > 0) {
		return d.err
	}
	if size > math.MaxInt32 {
		return unsupported("a chunk of over 2 GiB")
	}
	c.size = int(size)
	for i, extent := range s.Dims {
		c.grid = append(c.grid, divideUp(extent, c.dims[i]))
	}
	single := chunk{size: size}
	if version >= 4 {
		switch kind = d.byte(); kind {
		case singleChunkIndex:
			if flags&2 != 0 {
				single.size, single.skipped = d.length(), uint32(d.word())
			}
		case implicitIndex:
		case fixedArrayIndex: // each index repeats its parameters in its own header
			d.skip(1)
		case extensibleArrayIndex:
			d.skip(5)
		case newTreeIndex:
			d.skip(6)
		default:
			d.fail(unsupported("chunk index type %d", kind))
		}
		address = d.address()
	}
	var err error
	c.filters, err = o.filters()
	s.chunked = c
	if err := cmp.Or(d.err, err); err != nil || address == undefined || s.values() == 0 {
		return err
	}
	return (&indexer{Dataset: s, chunking: c, place: make([]uint64, len(s.Dims))}).read(kind, address, single)
}

// indexer gathers the chunks of one dataset.
type indexer struct {
	*Dataset
	*chunking
	// place is the grid position of the chunk in hand.
	place []uint64
	// stored is the bytes that the chunks so far take in the file.
	stored uint64
}

func (x *indexer) read(kind int, address uint64, single chunk) (err error) {
	switch kind {
	case oldTreeIndex:
		err = x.file.walkOldTree(address, oldTree{chunkNodes, 8 + 8*(len(x.Dims)+1), x.addOldKey})
	case singleChunkIndex:
		single.address = address
		err = x.add(single)
	case implicitIndex:
		err = x.addConsecutive(address)
	case fixedArrayIndex:
		err = x.file.walkFixedArray(address, x.addElement)
	case extensibleArrayIndex:
		err = x.file.walkExtensibleArray(address, x.addElement)
	case newTreeIndex:
		records := chunkRecords
		if len(x.filters) > 0 {
			records = filteredChunkRecords
		}
		err = x.file.walkNewTree(address, records, x.addRecord)
	}
	if err != nil {
		return err
	}
	slices.SortFunc(x.chunks, func(a, b chunk) int { return cmp.Compare(a.number, b.number) })
	for i := 1; i < len(x.chunks); i++ {
		if x.chunks[i].number == x.chunks[i-1].number {
			return damaged("its chunk index lists a chunk twice")
		}
	}
	return nil
}

// add records the chunk at x.place. One beyond the dataset is left from before it shrank.
func (x *indexer) add(c chunk) error {
	for i, at := range x.place {
		if at >= x.grid[i] {
			return nil
		}
		c.number = c.number*x.grid[i] + at
		if x.plainEdges && (at+1)*x.dims[i] > x.Dims[i] {
			c.skipped = math.MaxUint32
		}
	}
	x.stored += c.size
	if !x.file.holds(c.address, c.size) || !x.file.holds(0, x.stored) {
		return damaged("a chunk lies outside the file")
	}
	if product(c.size, maxExpansion(x.filters, c.skipped)) < uint64(x.size) {
		return damaged("a chunk of %d bytes cannot hold %d", c.size, x.size)
	}
	x.chunks = append(x.chunks, c)
	return nil
}

func (x *indexer) addOldKey(key *decoder, address uint64) error {
	c := chunk{address: address, size: key.word(), skipped: uint32(key.word())}
	for i, size := range x.dims {
		offset := key.uint(8)
		key.require(offset%size == 0)
		x.place[i] = offset / size
	}
	return cmp.Or(key.err, x.add(c))
}

// decodeChunk decodes an entry of a newer index, which goes on for another trailing bytes.
func (x *indexer) decodeChunk(d *decoder, trailing int) chunk {
	c := chunk{address: d.address(), size: uint64(x.size)}
	if len(x.filters) > 0 {
		c.size, c.skipped = d.uint(d.left()-4-trailing), uint32(d.word())
	}
	d.require(d.left() == trailing)
	return c
}

func (x *indexer) addRecord(record *decoder) error {
	c := x.decodeChunk(record, 8*len(x.place))
	for i := range x.place {
		x.place[i] = record.uint(8)
	}
	return cmp.Or(record.err, x.add(c))
}

func (x *indexer) addElement(position uint64, element *decoder) error {
	c := x.decodeChunk(element, 0)
	if element.err != nil || c.address == undefined {
		return element.err
	}
	x.locate(position)
	return x.add(c)
}

func (x *indexer) addConsecutive(address uint64) error {
	count, size := uint64(1), uint64(x.size)
	for i, limit := range x.maxDims {
		count = product(count, divideUp(limit, x.dims[i]))
	}
	if !x.file.holds(address, product(count, size)) {
		return damaged("a chunk lies outside the file")
	}
	for position := range count {
		x.locate(position)
		if err := x.add(chunk{address: address + position*size, size: size}); err != nil {
			return err
		}
	}
	return nil
}

// locate sets x.place from a position in an array. Arrays are laid out for the dataset's largest
// possible shape, with any unlimited dimension varying slowest.
func (x *indexer) locate(position uint64) {
	slowest := max(slices.Index(x.maxDims, undefined), 0)
	for i := len(x.place) - 1; i >= 0; i-- {
		if i != slowest {
			count := divideUp(x.maxDims[i], x.dims[i])
			x.place[i], position = position%count, position/count
		}
	}
	x.place[slowest] = position
}

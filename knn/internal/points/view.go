// Package points reads the rows of a matrix as the points that a metric measures. Rows are widened
// and scaled a few at a time, so a float32 matrix is never copied to float64.
package points

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/knnpipe/knnpipe/knn/internal/distance"
	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/matrix/gemm"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// ErrBadValue reports a value that is not within its column's limit. FirstBad finds which.
var ErrBadValue = errors.New("a scaled value is not finite, or too large to measure")

// View is a matrix as the kernels read it. It is safe for concurrent use.
type View struct {
	Source             kernel.Source
	Rows, Cols, Stride int // Cols and Stride are those of a point
	First              int // the number of row 0 in the larger set that these rows are part of
	Kernels            *kernel.Set
	Metric             *distance.Metric // nil for plain points, which nothing measures
	Keys               Keys
	expansion          *distance.Expansion // the metric's
	matrix             matrix.Matrix
}

// NewView returns a view of m, whose values it does not copy.
func NewView(m *matrix.Matrix, kernels *kernel.Set, metric *distance.Metric) *View {
	v := &View{Rows: m.Rows, Cols: m.Cols, Stride: kernel.Stride(m.Cols), Kernels: kernels, Metric: metric, matrix: *m}
	v.Source = kernel.Source{Float32: m.F32, Float64: m.F64, Cols: m.Cols}
	if metric != nil && metric.Expansion != nil {
		v.expansion, v.Cols, v.Stride = metric.Expansion, metric.Expansion.Cols, kernel.Stride(metric.Expansion.Cols)
	}
	if m.Shift != nil {
		v.Source.Shift, v.Source.Spread = v.Scaling()
	}
	return v
}

// Scaling returns a copy of the shifts and spreads, with 0 and 1 for padding and unscaled columns.
func (v *View) Scaling() (shift, spread []float64) {
	shift, spread = make([]float64, v.Stride), slices.Repeat([]float64{1}, v.Stride)
	copy(shift, v.matrix.Shift)
	copy(spread, v.matrix.Spread)
	return shift, spread
}

// Slice returns a view of rows [from, to).
func (v *View) Slice(from, to int) *View {
	part := NewView(v.matrix.Slice(from, to), v.Kernels, v.Metric)
	part.First, part.Keys = v.First+from, v.Keys.Slice(from, to)
	return part
}

// Stored returns the bytes of a row, before any scaling.
func (v *View) Stored(row int32) []byte {
	cols := v.Source.Cols
	if v.Source.Float32 != nil {
		return unsafe.Slice((*byte)(unsafe.Pointer(&v.Source.Float32[int(row)*cols])), 4*cols)
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(&v.Source.Float64[int(row)*cols])), 8*cols)
}

var hashSeed = rand.Uint64()

// Hash returns a hash of a row's stored bytes.
func (v *View) Hash(row int32) uint64 { return xxh3.HashSeed(v.Stored(row), hashSeed) }

// SampleBlock is what the room after a sample rounds its number of points up to, for matrix products.
const SampleBlock = 2 * gemm.TileRows

// Spread picks up to count of so many rows: one at random from each stretch, and the same ones every time.
func Spread(total, count int) []int32 {
	rows := make([]int32, min(count, total))
	random := rand.New(rand.NewPCG(1, 1))
	for i := range rows {
		from, to := i*total/len(rows), (i+1)*total/len(rows)
		rows[i] = int32(from + random.IntN(to-from))
	}
	return rows
}

// Sample returns up to count points, spread over all the rows, and the same ones every time.
// Past its length are zeros up to a multiple of SampleBlock points.
func (v *View) Sample(ctx context.Context, count int) ([]float64, error) {
	rows := Spread(v.Rows, count)
	sample := bulk.Make[float64](fast.RoundUp(len(rows), SampleBlock) * v.Stride)[:len(rows)*v.Stride]
	pick := func(_ *Loader, from, to int) []int32 { return rows[from:to] }
	return sample, v.eachChunk(ctx, len(rows), pick, func(at int, points []float64) { copy(sample[at*v.Stride:], points) })
}

// EachChunk passes all the points to use, a chunk at a time and in parallel.
func (v *View) EachChunk(ctx context.Context, use func(firstRow int, points []float64)) error {
	return v.eachChunk(ctx, v.Rows, (*Loader).Range, use)
}

// eachChunk is EachChunk for so many rows, of which pick names a range at a time.
func (v *View) eachChunk(ctx context.Context, count int, pick func(l *Loader, from, to int) []int32, use func(at int, points []float64)) error {
	rows := max(1<<16/v.Stride, 16)
	return parallel.Workers(ctx, (count+rows-1)/rows, func() func(int) error {
		l := v.NewLoader()
		return func(task int) error {
			from := task * rows
			return l.Chunks(pick(l, from, min(from+rows, count)), func(at int, points []float64) { use(from+at, points) })
		}
	})
}

// Limit returns the largest magnitude that a column's scaled values may have.
func (v *View) Limit(col int) float64 {
	if v.expansion != nil {
		return v.expansion.Limits[col]
	}
	return kernel.MaxValue
}

// FirstBad returns the first scaled value that is not within its limit, or a row of -1.
func (v *View) FirstBad() (row, col int, value float64) {
	point, rows := make([]float64, v.Stride), []int32{0}
	for row := range v.Rows {
		if rows[0] = int32(row); v.Kernels.Gather(point, &v.Source, rows) && v.expansion == nil {
			continue
		}
		for col, value := range point[:v.Source.Cols] {
			if !(math.Abs(value) <= v.Limit(col)) {
				return row, col, value
			}
		}
	}
	return -1, 0, 0
}

// ShortestRow returns the least length of a scaled row, or 0 where its squares may underflow.
func (v *View) ShortestRow() float64 {
	l, origin, least := NewView(&v.matrix, v.Kernels, nil).NewLoader(), make([]float64, v.Stride), math.Inf(1)
	for row := range v.Rows {
		l.Load(l.Points, &v.Source, l.Range(row, row+1))
		v.Kernels.Distances[kernel.L2](l.scratch[:1], origin, l.Points)
		least = min(least, math.Sqrt(l.scratch[0]))
	}
	return least * float64(fast.OneIf(least > 1e-140))
}

// MaxChunk is the most points in a chunk.
const MaxChunk = 128

// Consecutive numbers the points of a chunk, for the kernels that take ids. Nothing may change it.
var Consecutive = new(Loader).Range(0, MaxChunk)

// Loader is one goroutine's scratch space for loading the points of a view.
type Loader struct {
	Chunk   int       // how many points to load at a time, so that they stay in the first-level cache
	Points  []float64 // room for a chunk
	view    *View
	scratch []float64
	narrow  []float64 // rows before their expansion
	rows    []int32
}

// NewLoader returns a loader for one goroutine.
func (v *View) NewLoader() *Loader {
	chunk := min(max(2048/v.Stride&^3, 4), MaxChunk)
	return &Loader{Chunk: chunk, Points: make([]float64, chunk*v.Stride), view: v, scratch: make([]float64, chunk)}
}

// Load writes rows of src, which is as wide as the view, as points. It reports whether all their
// values are within their limits.
func (l *Loader) Load(points []float64, src *kernel.Source, rows []int32) bool {
	v := l.view
	if v.expansion != nil {
		return l.expand(points, src, rows)
	}
	ok := v.Kernels.Gather(points, src, rows)
	if v.Metric != nil && v.Metric.Embed != nil {
		for at := 0; at < len(rows); at += l.Chunk {
			count := min(l.Chunk, len(rows)-at)
			v.Metric.Embed(points[at*v.Stride:][:count*v.Stride], l.scratch[:count])
		}
	}
	return ok
}

func (l *Loader) expand(points []float64, src *kernel.Source, rows []int32) bool {
	v, stride := l.view, kernel.Stride(src.Cols)
	for at := 0; at < len(rows); at += l.Chunk {
		count := min(l.Chunk, len(rows)-at)
		narrow := fast.Resize(&l.narrow, count*stride)
		if !v.Kernels.Gather(narrow, src, rows[at:at+count]) {
			return false
		}
		for col, limit := range v.expansion.Limits {
			for i := col; i < len(narrow) && limit < kernel.MaxValue; i += stride {
				if math.Abs(narrow[i]) > limit {
					return false
				}
			}
		}
		v.expansion.Apply(points[at*v.Stride:][:count*v.Stride], narrow)
	}
	return true
}

// Chunks loads rows of the view a chunk at a time, and passes each to use with its position in rows.
func (l *Loader) Chunks(rows []int32, use func(at int, points []float64)) error {
	for at := 0; at < len(rows); at += l.Chunk {
		part := rows[at:min(at+l.Chunk, len(rows))]
		if !l.Load(l.Points, &l.view.Source, part) {
			return ErrBadValue
		}
		use(at, l.Points[:len(part)*l.view.Stride])
	}
	return nil
}

// Range returns the row numbers [from, to), valid until its next call.
func (l *Loader) Range(from, to int) []int32 {
	rows := fast.Resize(&l.rows, to-from)
	for i := range rows {
		rows[i] = int32(from + i)
	}
	return rows
}

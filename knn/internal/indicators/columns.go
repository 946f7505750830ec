package indicators

import (
	"context"
	"math"
	"slices"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// columns is the bounding box of the rows, and those of its longest sides that hold no value between their ends.
type columns struct {
	low, high  []float64
	longest    float64
	indicators []int
}

func (c *columns) find(ctx context.Context, v *points.View) error {
	c.low, c.high = slices.Repeat([]float64{math.Inf(1)}, v.Cols), slices.Repeat([]float64{math.Inf(-1)}, v.Cols)
	// Most tables have no such column, which their first rows show.
	const firstRows = 256
	many := make([]bool, v.Cols)
	note := func(point []float64) {
		for j, low := range c.low {
			if x, high := point[j], c.high[j]; x != low && x != high {
				c.low[j], c.high[j], many[j] = min(low, x), max(high, x), many[j] || low < high
			}
		}
	}
	for _, rows := range []*points.View{v.Slice(0, min(firstRows, v.Rows)), v} {
		if err := eachPoint(ctx, rows, note); err != nil {
			return err
		}
		for j, low := range c.low {
			c.longest = max(c.longest, c.high[j]-low)
		}
		c.indicators = c.indicators[:0]
		for j, low := range c.low {
			if !many[j] && low < c.high[j] && c.high[j]-low == c.longest {
				c.indicators = append(c.indicators, j)
			}
		}
		if len(c.indicators) == 0 {
			break
		}
	}
	return nil
}

// patternOf overwrites dst with a point's pattern. like says that every row of another pattern is as far
// from the point as the longest side is long.
func (c *columns) patternOf(dst []byte, point []float64) (pattern []byte, like bool) {
	clear(fast.Resize(&dst, (len(c.indicators)+7)/8))
	unlike := 0
	for i, j := range c.indicators {
		high := fast.OneIf(point[j] == c.high[j])
		dst[i/8] |= byte(high << (i % 8))
		unlike |= 1 ^ (high | fast.OneIf(point[j] == c.low[j]))
	}
	for j, low := range c.low {
		unlike |= fast.OneIf(point[j]-low > c.longest) | fast.OneIf(c.high[j]-point[j] > c.longest)
	}
	return dst, unlike == 0
}

func eachPoint(ctx context.Context, v *points.View, use func(point []float64)) error {
	return v.EachChunk(parallel.WithThreads(ctx, 1), func(_ int, chunk []float64) {
		for point := range slices.Chunk(chunk, v.Stride) {
			use(point)
		}
	})
}

package score

import (
	"context"
	"math"
	"slices"

	"github.com/knnpipe/knnpipe/knn"
)

// Refit is what leave-one-out changes about the reference when the row at a position is the query.
type Refit struct {
	// Scaling, unless it is nil, writes the scaling of the stored values.
	Scaling func(position int, shift, spread []float64)
	// Fills returns the stored values that take the place of the Placeholders.
	Fills        func(position int) []float64
	Placeholders []knn.Placeholder
}

// SearchRefitted is SearchSelf for all rows, each under its own fit.
func (s *Searcher) SearchRefitted(ctx context.Context, k int, r Refit) (*knn.Result, error) {
	coding, err := s.Coding()
	if err != nil {
		return nil, err
	}
	request := knn.Request{K: k, MaxBytes: s.MostBytes, Refit: r.Scaling, Refill: r.Fills, Placeholders: slices.Clone(r.Placeholders)}
	for i := 0; i < len(r.Placeholders) && coding.LongitudeFirst; i++ {
		request.Placeholders[i].Col = 1 - r.Placeholders[i].Col
	}
	if m := s.reference.Matrix; m.Shift != nil && coding.Shift != nil && r.Placeholders != nil { // the coding stores the scaled values
		scaled := func(i int, value float64) float64 {
			col := r.Placeholders[i].Col
			return (value - m.Shift[col]) / m.Spread[col]
		}
		for i, p := range r.Placeholders {
			request.Placeholders[i].Value = scaled(i, p.Value)
		}
		request.Refill = func(position int) []float64 {
			fills := slices.Clone(r.Fills(position))
			for i, value := range fills {
				fills[i] = scaled(i, value)
			}
			return fills
		}
	}
	return s.searchSelf(ctx, 0, s.reference.Len(), request)
}

// WithPlaceholders returns a copy of the points. In each of some columns, the rows at its gaps, which
// have one value, get a placeholder: a value near that which no other row has, even once it is scaled.
func (p Points) WithPlaceholders(cols []int, gaps [][]int) (_ Points, placeholders []knn.Placeholder) {
	stored := *p.Matrix
	stored.Shift, stored.Spread = nil, nil
	m := stored.Map(stored.Cols, func(dst, row []float64) { copy(dst, row) })
	m.Shift, m.Spread = p.Matrix.Shift, p.Matrix.Spread
	for i, col := range cols {
		filling, largest := m.F64[gaps[i][0]*m.Cols+col], 0x1p-900
		for at := col; at < len(m.F64); at += m.Cols {
			largest = max(largest, math.Abs(m.F64[at]))
		}
		// Of so many steps from the filling, at least one is the nearest to no row.
		step, taken := math.Copysign(largest*0x1p-44, -filling), make([]bool, m.Rows+1)
		for at := col; at < len(m.F64); at += m.Cols {
			if steps := math.Round((m.F64[at] - filling) / step); steps >= 0 && steps < float64(len(taken)) {
				taken[int(steps)] = true
			}
		}
		placeholders = append(placeholders, knn.Placeholder{Col: col, Value: filling + float64(float64(slices.Index(taken, false))*step)})
		for _, position := range gaps[i] {
			m.F64[position*m.Cols+col] = placeholders[i].Value
		}
	}
	return Points{p.WithMatrix(m), m, p.Finite}, placeholders
}

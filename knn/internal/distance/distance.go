// Package distance defines the distances, each in a file of its own. The rest of the search knows
// a distance only by its Metric.
package distance

import (
	"fmt"
	"strings"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// all lists the distances that Parse knows. One with a parameter is listed with any value of it.
var all = []Distance{Euclidean, Manhattan, Chebyshev, Minkowski(2), Cosine, Haversine, Gower}

// Distance says how far apart two rows are. It is comparable, and its zero value is Euclidean.
type Distance struct{ definition definition }

// definition is what the file of a distance implements, with a comparable type.
type definition interface {
	fmt.Stringer
	metric(kernels *kernel.Set, columns Columns) (*Metric, error)
}

// Columns describes the rows that a metric is for.
type Columns struct {
	Count  int
	Levels []int // nil, or each column's number of categories, which is 0 for a number
}

// parametric is a definition that is written as NAME:P.
type parametric interface {
	parse(text, parameter string) (Distance, error)
}

// Metric is a distance between rows of one width. A point is a row in float64, scaled, passed
// through Expansion or Embed, and padded with zeros to the stride. A Metric is safe for concurrent use.
type Metric struct {
	// Expansion, if set, makes points that are wider than the rows.
	Expansion *Expansion
	// Embed, if set, changes consecutive points in place. scratch has a value for each.
	Embed func(points, scratch []float64)
	// Measure writes the distance from query to each of len(distances) consecutive points.
	// It may write +Inf for one that is beyond limit.
	Measure func(distances, query, points []float64, limit float64)
	// Bounds are the norms by which a search may rule rows out.
	Bounds []Bound
	// Radius, if set, turns a distance into the radius that Bounds are stated for.
	Radius func(distance float64) float64
	// Widen bounds the effect of measuring a query under a scaling of its own: a row within radius r
	// under that is within r*stretch + pad under the index's. If it is nil, every row is measured.
	Widen func(*Rescaling) (stretch, pad float64)
	// IsNorm says that the distance is the norm of Bounds[0], with nothing to embed.
	IsNorm bool
	// Power, if not 0, says that the distance is that root of the sum of those powers of the differences.
	Power float64
	// Costly says that Measure is so slow that an index pays even for one query.
	Costly bool
}

// Expansion turns scaled rows into points.
type Expansion struct {
	Cols   int       // of a point
	Limits []float64 // the largest magnitude that each column of a row may have
	// Apply takes consecutive rows within those limits, each padded to its own stride.
	Apply func(points, rows []float64)
}

// Bound says that two points within radius r of each other are within r*Stretch by Norm.
type Bound struct {
	Norm    kernel.Norm
	Stretch float64
}

// Rescaling is the index's scaling beside a query's own.
type Rescaling struct {
	Index, Own Scaling
	// Moved is how far some stored values of each column, all by the same amount, are from the index's.
	Moved []float64
	// ShortestRow returns the least length of a reference row under the index's scaling.
	ShortestRow func() float64
}

// Scaling has a shift and a spread for each column, and a query's point under them.
type Scaling struct{ Shift, Spread, Point []float64 }

func (d Distance) defined() definition {
	if d.definition == nil {
		return euclidean
	}
	return d.definition
}

func (d Distance) String() string { return d.defined().String() }

// NewMetric returns the metric of d for rows with these columns.
func NewMetric(d Distance, kernels *kernel.Set, columns Columns) (*Metric, error) {
	return d.defined().metric(kernels, columns)
}

// Parse reads what String writes.
func Parse(text string) (Distance, error) {
	name, parameter, hasParameter := strings.Cut(strings.ToLower(strings.TrimSpace(text)), ":")
	var names []string
	for _, d := range all {
		known, _, _ := strings.Cut(d.String(), ":")
		switch family, ok := d.definition.(parametric); {
		case ok && name == known:
			return family.parse(text, parameter)
		case ok:
			known += ":P"
		case name == known && !hasParameter:
			return d, nil
		}
		names = append(names, known)
	}
	last := len(names) - 1
	return Distance{}, fmt.Errorf("unknown distance %q: use %s or %s", text, strings.Join(names[:last], ", "), names[last])
}

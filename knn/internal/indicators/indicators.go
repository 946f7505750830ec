// Package indicators is the search method for the Chebyshev distance where the widest columns hold only two
// values, as one-hot columns do. Rows that differ from a query in any of those are all at the same distance,
// so a query with few like it ties with nearly every row. Here they are one hit.
package indicators

import (
	"context"
	"slices"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/result"
	"github.com/knnpipe/knnpipe/knn/internal/search"
	"github.com/knnpipe/knnpipe/knn/internal/tree"
	"github.com/knnpipe/knnpipe/pipeline/budget"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

type method struct {
	search.Method // the tree, for requests whose queries are unlike the rows
	columns
	// A pattern is a row's values in the indicator columns. The rows of pattern i are rows[starts[i]:starts[i+1]].
	patterns map[string]int32
	rows     []int32
	starts   []int
	// groups has the tree's duplicates, then for each pattern the rows of all others, and last every row.
	groups []*result.Group
}

// Builder returns a builder that suits rows of which more have a rare pattern than share a pattern with any one row.
// With always, it suits them however common the patterns are.
func Builder(always bool) search.Builder {
	return func(ctx context.Context, workload search.Workload) (search.Method, error) {
		m, err := index(ctx, workload)
		if m == nil || !always && !m.hasRarePatterns() {
			return nil, err
		}
		return m.withTree(ctx, workload)
	}
}

func (m *method) hasRarePatterns() bool {
	const rareRows = 16
	var rare, shared float64
	for i, end := range m.starts[1:] {
		size := end - m.starts[i]
		rare, shared = rare+float64(size*fast.OneIf(size < rareRows)), shared+float64(size)*float64(size)/float64(len(m.rows))
	}
	return rare > shared
}

// index returns nil unless the distance is Chebyshev's, and some columns are indicators.
func index(ctx context.Context, workload search.Workload) (*method, error) {
	v := workload.Reference
	if !v.Metric.IsNorm || v.Metric.Bounds[0].Norm != kernel.LMax || points.Restrict(&v.Keys) || !tree.Suits(workload) {
		return nil, nil
	}
	const rowBytes = 160 // beside the tree's, if each has a pattern of its own
	if budget.Buffer(rowBytes*v.Rows, 8) < rowBytes*v.Rows {
		return nil, nil
	}
	m, codes := &method{patterns: map[string]int32{}}, make([]int32, 0, v.Rows)
	if err := m.find(ctx, v); err != nil || len(m.indicators) == 0 {
		return nil, err
	}
	var pattern []byte
	err := eachPoint(ctx, v, func(point []float64) {
		pattern, _ = m.patternOf(pattern, point)
		code, known := m.patterns[string(pattern)]
		if !known {
			code, m.patterns[string(pattern)] = int32(len(m.patterns)), int32(len(m.patterns))
		}
		codes = append(codes, code)
	})
	if err != nil {
		return nil, err
	}
	m.rows, m.starts = points.SortByCode(codes, len(m.patterns)+1)
	return m, nil
}

func (m *method) withTree(ctx context.Context, workload search.Workload) (_ search.Method, err error) {
	if m.Method, err = tree.Build(ctx, workload); err != nil {
		return nil, err
	}
	m.groups = slices.Clone(m.Method.Duplicates())
	every := result.Every(int64(workload.Reference.First), len(m.rows))
	for i, end := range m.starts[1:] {
		m.groups = append(m.groups, result.Without(every, m.rows[m.starts[i]:end]))
	}
	return m, nil
}

func (m *method) String() string { return "scan within patterns of indicator columns" }

func (m *method) Duplicates() []*result.Group { return m.groups }

func (m *method) Search(ctx context.Context, request *search.Request) error {
	const mostUnlike = 0.05 // each of them is measured against every row
	if request.Refit != nil {
		return m.Method.Search(ctx, request)
	}
	queries, codes := request.Queries, make([]int32, 0, request.Queries.Rows)
	var pattern []byte
	unlike := 0
	err := eachPoint(ctx, queries, func(point []float64) {
		var like bool
		pattern, like = m.patternOf(pattern, point)
		code, known := m.patterns[string(pattern)]
		if !like {
			code, unlike = -1, unlike+1
		} else if !known {
			code = int32(len(m.patterns))
		}
		codes = append(codes, code)
	})
	if err != nil {
		return err
	} else if float64(unlike) > 1+mostUnlike*float64(queries.Rows) {
		return m.Method.Search(ctx, request)
	}
	return parallel.Workers(ctx, queries.Rows, func() func(int) error {
		refiner, q := search.NewRefiner(request, 1), new(search.Query)
		return func(query int) error {
			err := refiner.Load(queries, []int32{int32(query)}, func(int) *search.Query { return q })
			if err == nil {
				err = m.refine(refiner, q, int(codes[query]))
			}
			if err == nil {
				refiner.Store(q, queries.Rows-query-1)
				request.Progress(1)
			}
			return err
		}
	})
}

// refine measures the rows of a query's pattern, and one row that stands for all the others.
func (m *method) refine(refiner *search.Refiner, q *search.Query, code int) error {
	if code < 0 {
		return refiner.Refine(q, m.rows, m.rows)
	}
	own := m.rows[m.starts[code]:m.starts[code+1]]
	if err := refiner.Refine(q, own, own); err != nil {
		return err
	}
	// An indicator column has both its values, so there is another pattern.
	other := m.rows[m.starts[fast.OneIf(code == 0)]:][:1]
	return refiner.Refine(q, other, []int32{^int32(len(m.groups) - len(m.patterns) - 1 + code)})
}

package filter

import (
	"sync/atomic"

	"github.com/knnpipe/knnpipe/knn/internal/search"
)

// These are in the unit of ScanWork.
const (
	// refilterWork is the work of filtering one whole row after a projection.
	refilterWork = 5000
	// measureWork and buildWork are the work, for each of its values, of measuring a row and of indexing it.
	measureWork, buildWork = 60, 500
)

// newAllowance returns how much more work the rows that pass the projection may take than they must, or nil if there is no
// limit. It is about what the search would take with no projection, so giving up then at most doubles that.
func (ix *Index) newAllowance(request *search.Request) *atomic.Int64 {
	if ix.Projection == nil || !request.MayGiveUp || request.Fixed {
		return nil
	}
	if request.Reference.Metric.Power > 0 { // a norm bounds it so loosely that many rows pass in any case
		return nil
	}
	rows, stride := float64(request.Reference.Rows), request.Reference.Stride
	needed := float64(request.K) * float64(8*refilterWork+2*measureWork*stride)
	work := float64(request.Queries.Rows)*(needed+ScanWork(rows, stride)/2) + rows*float64(stride*buildWork)
	allowance := new(atomic.Int64)
	allowance.Store(int64(min(work, 1<<62)))
	return allowance
}

// spend counts work against the search's allowance, in amounts large enough that goroutines seldom meet.
func (s *Scanner) spend(work int) {
	const share = 1 << 24
	if s.spent += int64(work); s.spent < share || s.batch.allowance == nil {
		return
	}
	if s.batch.allowance.Add(-s.spent) < 0 && s.err == nil {
		s.err = search.ErrLooseProjection
	}
	s.spent = 0
}

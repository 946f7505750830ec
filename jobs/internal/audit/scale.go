package audit

import (
	"math"
	"slices"
	"strconv"

	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// Scale is how close rows usually are, and so what counts as a near-duplicate.
type Scale struct {
	// Usual is the median distance to a nearest different row, and Radius a small share of it. Both are 0 if no rows differ.
	Usual, Radius float64
}

// scaleNeighbors is the number of a row's neighbours among which a different row is looked for.
const scaleNeighbors = 5

// scaleOf takes the scale from the first so many lists of a result, and so many neighbours in each.
func scaleOf(r *knn.Result, lists, neighbors int, distance knn.Distance) Scale {
	// stretched turns a ratio of two differences into that of their distances, which by cosine is its square.
	stretched := func(ratio float64) float64 {
		if distance == knn.Cosine {
			return ratio * ratio
		}
		return ratio
	}
	// Near copies must not count as different rows, however many there are. Wide gaps between distances show them,
	// but not among so few rows that a whole cluster would look the same.
	const fewestRows = 50
	gapInList, gapAmongRows := math.Inf(1), math.Inf(1)
	if lists >= fewestRows {
		gapInList, gapAmongRows = min(max(rareGap(r, lists, neighbors), stretched(10)), stretched(200)), stretched(2.5)
	}
	nearest := pastGap(nearestDifferent(r, lists, neighbors, gapInList), gapAmongRows)
	if len(nearest) == 0 {
		return Scale{}
	}
	usual, low := nearest[len(nearest)/2], nearest[len(nearest)/10]
	// Rows come close by chance where they vary in few ways or crowd unevenly, and the lowest tenth of the distances shows
	// how much. If their tail goes on as it does from the median to there, about 1 row in 200 is within this share.
	const tail, leastShare, mostShare = 2.5, 0.01, 1.0 / 3
	share := min(max(math.Pow(low/usual, tail), stretched(leastShare)), stretched(mostShare))
	// With two digits, the radius that a summary prints is the one that was used.
	radius, _ := strconv.ParseFloat(strconv.FormatFloat(share*usual, 'e', 1, 64), 64)
	return Scale{usual, radius}
}

// rareGap returns the ratio of a second distance to a first that 1 row in 200 has by chance. Where rows vary in d ways,
// that is 200^(1/d), and the median ratio of a fifth to a fourth, which a few copies do not change, is 2^(1/4d).
func rareGap(r *knn.Result, lists, neighbors int) float64 {
	const mostLists = 1 << 16
	rows, distances, ratios := make([]int64, neighbors), make([]float64, neighbors), []float64{1}
	for _, list := range indices.Spaced(lists, mostLists) {
		if r.Neighbors(list, rows, distances) == neighbors && distances[neighbors-2] > 0 {
			ratios = append(ratios, distances[neighbors-1]/distances[neighbors-2])
		}
	}
	slices.Sort(ratios)
	return math.Pow(ratios[len(ratios)/2], (scaleNeighbors-1)*math.Log2(200))
}

// nearestDifferent returns, in rising order, each list's first distance above 0 or, if a later one is gap
// times the one before, that one. So a row's few copies are passed over.
func nearestDifferent(r *knn.Result, lists, neighbors int, gap float64) []float64 {
	nearest := bulk.Make[float64](lists)
	parallel.Ranges(lists, 4096, func(lo, hi int) {
		rows, distances := make([]int64, neighbors), make([]float64, neighbors)
		for list := lo; list < hi; list++ {
			previous := 0.0
			for _, d := range distances[:r.Neighbors(list, rows, distances)] {
				if previous == 0 || d >= gap*previous {
					nearest[list] = d
				}
				previous = d
			}
		}
	})
	nearest = slices.DeleteFunc(nearest, func(d float64) bool { return d == 0 })
	slices.Sort(nearest)
	return nearest
}

// pastGap leaves out the lowest of sorted distances, up to half, if they are gap times nearer than almost all the
// rest. So large groups of copies are passed over.
func pastGap(sorted []float64, gap float64) []float64 {
	strays := len(sorted) / 500
	for first := len(sorted) / 2; first > strays; first-- {
		if sorted[first] >= gap*sorted[first-strays-1] {
			return sorted[first:]
		}
	}
	return sorted
}

// SampleScale estimates the scale of the rows at some positions, which search looks among, at a small part of the cost of so many queries.
func SampleScale(all score.Points, positions []int, distance knn.Distance, queries int, search func(score.Points, int) (*knn.Result, error)) (Scale, error) {
	const fewest, most = 256, 1024
	if len(positions) > most {
		positions = indices.Take(positions, indices.Spaced(len(positions), min(max(queries/16, fewest), most)))
	}
	rows := all.At(positions)
	firstEqual := rows.Matrix.FirstEqual()
	rows.Dataset = rows.Where(func(row int) bool { return firstEqual(row) == row })
	rows.Matrix = rows.Dataset.Matrix()
	const neighbors = scaleNeighbors + 1 // a row finds itself too
	result, err := search(rows, neighbors)
	if err != nil {
		return Scale{}, err
	}
	return scaleOf(result, rows.Len(), neighbors, distance), nil
}

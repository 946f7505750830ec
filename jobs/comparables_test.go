package jobs_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	tableio "github.com/knnpipe/knnpipe/io"
	"github.com/knnpipe/knnpipe/jobs"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/stages"
)

// sale is a row with ties in every column. A zone, floor or day under 0 is missing.
type sale struct {
	zone, floor, day, colour int
	a, b, lat, lon, price    float64
}

func sales(seed uint64, n int) []sale {
	random := rand.New(rand.NewPCG(seed, 2))
	rows := make([]sale, n)
	for i := range rows {
		number := func(most int) float64 { return float64(random.IntN(most)) }
		rows[i] = sale{
			random.IntN(6) - 1, random.IntN(20)/2%3 - random.IntN(10)/9, random.IntN(25) - 1, random.IntN(4),
			number(6), 10 * number(5), 90 - 7.5*number(6), 180 - 40*number(10), number(1000) / 4,
		}
	}
	rows[n/2].zone, rows[n/3].colour, rows[n/4].a = int(100+seed), int(100+seed), float64(7+seed) // values that no other row has
	return rows
}

func salesFile(t *testing.T, rows []sale) string {
	t.Helper()
	lines := []string{"zone,floor,sold,colour,a,b,lon,lat,price,kind"}
	for _, r := range rows {
		cell := func(value int, text string) string { return map[bool]string{true: "NA", false: text}[value < 0] }
		sold := time.Date(2024, 1, 20+r.day, 0, 0, 0, 0, time.UTC).Format("02/01/2006")
		lines = append(lines, fmt.Sprintf("%s,%s,%s,c%d,%g,%g,%g,%g,%g,%c", cell(r.zone, fmt.Sprint("z", r.zone)), cell(r.floor, strconv.Itoa(r.floor)),
			cell(r.day, sold), r.colour, r.a, r.b, r.lon, r.lat, r.price, 'p'+int(r.price)%2))
	}
	return file(t, strings.Join(lines, " / "))
}

// rule is a job's options for its search, which naive follows by a masked scan.
type rule struct {
	distance       string
	within, before bool
	// radius is 0 for none.
	radius float64
	k      int
}

func rules() (all []rule) {
	for _, distance := range []rule{{distance: "euclidean", radius: 10}, {distance: "haversine", radius: 2000}, {distance: "gower", radius: 0.25}} {
		for flags := range 8 {
			r := rule{distance.distance, flags&1 > 0, flags&2 > 0, float64(flags>>2) * distance.radius, 3}
			if all = append(all, r); flags >= 4 {
				r.k = math.MaxInt32
				all = append(all, r)
			}
		}
	}
	return all
}

func (r rule) options(more ...string) []string {
	features := map[string]string{"euclidean": "a,b", "haversine": "lon,lat", "gower": "a,b,colour"}[r.distance]
	options := []string{"features=" + features, "distance=" + r.distance, "k=" + strings.Replace(strconv.Itoa(r.k), strconv.Itoa(math.MaxInt32), "all", 1)}
	for option, given := range map[string]bool{"within=zone,floor": r.within, "before=sold": r.before, fmt.Sprint("radius=", r.radius): r.radius > 0} {
		if given {
			options = append(options, option)
		}
	}
	return append(options, more...)
}

func (r rule) between(q, s sale, reference []sale) float64 {
	switch r.distance {
	case "haversine":
		half := func(degrees float64) float64 { return math.Pow(math.Sin(math.Remainder(degrees, 360)*math.Pi/360), 2) }
		cos := func(degrees float64) float64 { return math.Sin((90 - math.Abs(degrees)) * math.Pi / 180) }
		return 2 * 6371.0088 * math.Asin(math.Sqrt(half(q.lat-s.lat)+cos(q.lat)*cos(s.lat)*half(q.lon-s.lon)))
	case "gower":
		span := func(of func(sale) float64) float64 {
			order := func(x, y sale) int { return cmp.Compare(of(x), of(y)) }
			return of(slices.MaxFunc(reference, order)) - of(slices.MinFunc(reference, order))
		}
		return (math.Abs(q.a-s.a)/span(func(s sale) float64 { return s.a }) + math.Abs(q.b-s.b)/span(func(s sale) float64 { return s.b }) +
			math.Abs(float64(cmp.Compare(q.colour, s.colour)))) / 3
	}
	return math.Hypot(q.a-s.a, q.b-s.b)
}

type neighbor struct {
	row      int
	distance float64
}

func tied(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(a, b) }

// naive returns a query's k nearest eligible rows but for self, and those tied with the last.
func (r rule) naive(q sale, reference []sale, self int) (found []neighbor) {
	for row, s := range reference {
		if row == self || r.within && (min(q.zone, q.floor) < 0 || q.zone != s.zone || q.floor != s.floor) || r.before && (s.day < 0 || s.day >= q.day) {
			continue
		}
		if distance := r.between(q, s, reference); r.radius == 0 || distance < r.radius || tied(distance, r.radius) {
			found = append(found, neighbor{row, distance})
		}
	}
	slices.SortStableFunc(found, func(a, b neighbor) int {
		return map[bool]int{false: cmp.Compare(a.distance, b.distance)}[tied(a.distance, b.distance)]
	})
	return slices.DeleteFunc(slices.Clone(found), func(n neighbor) bool {
		kth := found[min(r.k, len(found))-1].distance
		return n.distance > kth && !tied(n.distance, kth)
	})
}

// price is the mean of the k nearest, of which those tied with the last share a vote. It is NaN if there are none.
func (r rule) price(q sale, reference []sale) float64 {
	found := r.naive(q, reference, -1)
	var sums, rows [2]float64
	for _, n := range found {
		side := map[bool]int{true: 1}[tied(n.distance, found[len(found)-1].distance)]
		sums[side], rows[side] = sums[side]+reference[n.row].price, rows[side]+1
	}
	k := float64(min(r.k, len(found)))
	return (sums[0] + (k-rows[0])*sums[1]/rows[1]) / k
}

func expectNumbers(t *testing.T, what any, got, want []float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float64) bool {
		return math.Abs(a-b) <= 1e-8*(1+math.Abs(b)) || math.IsNaN(a) && math.IsNaN(b)
	}) {
		t.Errorf("%+v:\n got %.500s\nwant %.500s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func TestNeighborsAreThoseOfAMaskedScan(t *testing.T) {
	reference, others := sales(1, 90), sales(2, 40)
	input, query := "input="+salesFile(t, reference), "query="+salesFile(t, others)
	for i, r := range rules() {
		for _, self := range []bool{true, false} {
			ties, queries := []string{"first", "all"}[i%2], reference
			options := r.options(input, "show=a,zone", "ties="+ties)
			if !self {
				options, queries = append(options, query), others
			}
			want, unanswered := map[string][]float64{}, int64(0)
			for row, q := range queries {
				found := r.naive(q, reference, map[bool]int{true: row, false: -1}[self])
				if ties == "first" {
					found = found[:min(r.k, len(found))]
				}
				for rank, n := range found {
					for name, value := range map[string]float64{
						"row": float64(row), "rank": float64(rank + 1), "neighbor_row": float64(n.row), "distance": n.distance, "neighbor_a": reference[n.row].a,
					} {
						want[name] = append(want[name], value)
					}
				}
				if len(found) == 0 {
					unanswered++
				}
			}
			j := job(t, jobs.Neighbors, options...)
			result := run(t, j)
			for name, values := range want {
				expectNumbers(t, []any{r, self, ties, name}, floatsOf(t, result.Table, name), values)
			}
			if result.RowsUnanswered != unanswered || result.RowsScored != int64(len(queries)) {
				t.Errorf("%+v: %d of %d rows are unanswered, want %d of %d", r, result.RowsUnanswered, result.RowsScored, unanswered, len(queries))
			}
			if i%12 == 11 {
				expectSame(t, inShards(t, j, 2), result.Table, 0)
			}
		}
	}
}

func TestPredictionsAreThoseOfAMaskedScan(t *testing.T) {
	reference, others := sales(3, 70), sales(4, 19)
	input, query := "input="+salesFile(t, reference), salesFile(t, others)
	for i, r := range rules() {
		options := r.options(input, "label=price", "task=regress")
		var want []float64
		for _, q := range others {
			want = append(want, r.price(q, reference))
		}
		predicted := run(t, job(t, jobs.Predict, "input="+query, fitted(t, options...)))
		expectNumbers(t, r, floatsOf(t, predicted.Table, "predicted"), want)
		expectNumbers(t, r, floatsOf(t, run(t, job(t, jobs.Evaluate, append(options, "test="+query)...)).Table, "predicted"), want)

		folds := []string{"loo", "3"}[i/3%2]
		result := run(t, job(t, jobs.Evaluate, append(options, "cv="+folds)...))
		foldOf := floatsOf(t, result.Table, map[string]string{"loo": "row", "3": "fold"}[folds])
		var answered, misses float64
		want = nil
		for row, q := range reference {
			var train []sale
			for other, s := range reference {
				if foldOf[other] != foldOf[row] {
					train = append(train, s)
				}
			}
			if want = append(want, r.price(q, train)); !math.IsNaN(want[row]) {
				answered, misses = answered+1, misses+math.Abs(want[row]-q.price)
			}
		}
		expectNumbers(t, []any{r, folds}, floatsOf(t, result.Table, "predicted"), want)
		coverage, given := result.Scores["coverage"]
		if restricted := r.within || r.before || r.radius > 0; given != restricted {
			t.Errorf("%+v: the scores are %v", r, result.Scores)
		}
		expectNumbers(t, r, []float64{result.Scores["mae"], cmp.Or(coverage, 1), float64(result.RowsUnanswered)}, []float64{misses / answered, answered / 70, 70 - answered})
	}
}

func TestGowerIsTheSameWhateverEncodesOrScales(t *testing.T) {
	options := []string{"input=" + salesFile(t, sales(5, 60)), "label=price", "task=regress", "features=a,b,colour", "distance=gower", "cv=loo"}
	want := run(t, job(t, jobs.Evaluate, options...))
	for _, more := range [][]string{{"encode=true"}, {"normalize=standard"}, {"encode=true", "normalize=robust"}, {"feature-weights=a=1,colour=1"}} {
		expectSame(t, run(t, job(t, jobs.Evaluate, append(options, more...)...)).Table, want.Table, 1e-9)
	}
	rows := "input=" + file(t, "x,c,when / 0,u,2024-01-01 / 4,v,2024-01-11 / 10,u,2024-01-03")
	weighted := run(t, job(t, jobs.Neighbors, rows, "query="+file(t, "x,c,when / 5,new,2024-01-06"), "distance=gower", "k=3", "feature-weights=x=2,c=3"))
	expectNumbers(t, "weighted", floatsOf(t, weighted.Table, "distance"), []float64{(0.2 + 3 + 0.5) / 3, (1 + 3 + 0.3) / 3, (1 + 3 + 0.5) / 3})
}

func TestGowerTakesCategoriesWithoutAColumnAsOne(t *testing.T) {
	j := job(t, jobs.Neighbors, "input="+file(t, "c / u / u / v / v / rare"), "query="+file(t, "c / u / rare / new"), "distance=gower", "k=5")
	j.Stages = []pipeline.Stage{stages.Encode{MaxCategories: 2}}
	expectNumbers(t, "distances", floatsOf(t, run(t, j).Table, "distance"), []float64{0, 0, 1, 1, 1, 0, 1, 1, 1, 1, 0, 1, 1, 1, 1})
}

func TestAChainCarriesTheColumnsOfComparables(t *testing.T) {
	input, link := "input="+salesFile(t, sales(6, 80)), filepath.Join(t.TempDir(), "link.parquet")
	columns := []string{"features=a,b,floor", "within=zone,floor", "before=sold", "show=a,zone", "keep=zone"}
	all := job(t, jobs.Neighbors, append(columns, input)...)
	all.Stages = []pipeline.Stage{stages.Clean{Where: []string{"a>0"}}, stages.Impute{}, stages.Normalize{Method: "standard"}}
	first := job(t, jobs.Transform, append(columns, input, "output="+link)...)
	first.Stages = all.Stages
	run(t, first)
	for _, again := range [][]string{nil, columns[1:]} {
		expectSame(t, run(t, job(t, jobs.Neighbors, append(again, "input="+link)...)).Table, run(t, all).Table, 1e-12)
	}
}

func TestRowsWithNoNeighbourHaveNullAnswers(t *testing.T) {
	rows := "input=" + file(t, "x,zone,note,y / 0,north,first,p / 1,north,second,q / 5,south,third,q / 6,NA,fourth,p")
	model := fitted(t, rows, "label=y", "within=zone", "show=note", "k=9", "cutoff=0.5", "positive=p")
	j := job(t, jobs.Predict, "input="+file(t, "x,zone,y / 0,North,p / 0,west,q / 0,south,p / 6,NA,p"), model, "neighbors=2", "probabilities=true")
	result := run(t, j)
	for name, want := range map[string]string{
		"predicted": "p  q ", "confidence": "0.5  1 ", "nearest_distance": "0  5 ", "probability_p": "0.5  0 ",
		"neighbor_1_note": "first  third ", "neighbor_2_row": "1   ", "neighbor_2_distance": "1   ",
	} {
		expectColumn(t, result.Table, name, want)
	}
	expectNumbers(t, "scores", []float64{result.Scores["coverage"], result.Scores["accuracy"], float64(result.RowsUnanswered)}, []float64{0.5, 0.5, 2})
	j.Scoring.Radius = new(0.0)
	expectColumn(t, run(t, j).Table, "confidence", "1   ")
	refused(t, job(t, jobs.Predict, rows, model, "before=x"), fault.Usage, "fit it again with --before")
	refused(t, job(t, jobs.Evaluate, rows, "label=y", "drop=zone", "within=note", "cv=loo"), fault.Data, "none of the 4")
}

func TestAutoAndIntervalsKeepToTheRules(t *testing.T) {
	options := []string{"input=" + salesFile(t, sales(7, 120)), "label=price", "auto=true", "interval=0.8", "within=zone", "before=sold"}
	for _, more := range [][]string{{"distance=gower"}, {"features=lat,lon", "distance=haversine", "radius=1500", "k=all"}} {
		result := run(t, job(t, jobs.Evaluate, append(options, more...)...))
		expectSame(t, run(t, *result.Chosen).Table, result.Table, 0)
		estimate, lower := result.Estimate["coverage"], floatsOf(t, result.Table, "lower")
		bounded := len(slices.DeleteFunc(lower, math.IsNaN))
		if estimate.Value != float64(bounded)/120 || estimate.High >= 1 || math.Abs(result.Scores["interval_coverage"]-0.8) > 0.05 {
			t.Errorf("%v: %d rows have bounds, with the estimate %+v and the scores %v", more, bounded, estimate, result.Scores)
		}
	}
}

func TestCoordinatesAreChecked(t *testing.T) {
	const degree = 6371.0088 * math.Pi / 180
	for header, features := range map[string]string{"pickupLng,pickupLat": "*", "east,north": "north,east"} {
		result := run(t, job(t, jobs.Neighbors, "input="+file(t, header+" / 179.5,0 / -179.5,0"), "features="+features, "distance=haversine", "k=1"))
		expectNumbers(t, header, floatsOf(t, result.Table, "distance"), []float64{degree, degree})
	}
	good, bad := file(t, "lon,lat / 10,5 / 20,15"), file(t, "lon,lat / 10,5 / 20,95 / 190,0")
	refused(t, job(t, jobs.Neighbors, "input="+good, "k=1"), fault.Usage, "--distance haversine", "--distance euclidean")
	refused(t, job(t, jobs.Neighbors, "input="+good, "k=1", "distance=haversine", "normalize=minmax"), fault.Usage, "degrees")
	for _, action := range []jobs.Action{jobs.Neighbors, jobs.Fit} {
		options := []string{"input=" + bad, "k=1", "distance=haversine", "labels=" + file(t, "y / p / q / p")}
		refused(t, job(t, action, options...), fault.Data, `line 3, column "lat": "95" is not a latitude`)
	}
	rejects := filepath.Join(t.TempDir(), "rejects.csv")
	run(t, job(t, jobs.Neighbors, "input="+good, "query="+bad, "k=1", "distance=haversine", "rejects="+rejects))
	expectColumn(t, read(t, rejects), "column", "lat lon")
}

func TestRulesThatCannotBeFollowedAreRefused(t *testing.T) {
	rows := "input=" + file(t, "x,t,y / 0,01/02/2024,p / 1,02/01/2024,q / 2,03/01/2024,p")
	for phrase, options := range map[string][]string{
		"--radius, --within or --before": {"k=all"},
		"one --distance":                 {"radius=1", "distance=euclidean,manhattan"},
		"0 or more":                      {"radius=-1"},
		"is the label":                   {"within=y"},
		"every row is answered":          {"require=coverage>0.5"},
	} {
		refused(t, job(t, jobs.Evaluate, append(options, rows, "label=y", "drop=t")...), fault.Usage, phrase)
	}
	refused(t, job(t, jobs.Neighbors, rows, "label=y", "before=t"), fault.Data, "--date-order")
	expectColumn(t, run(t, job(t, jobs.Neighbors, rows, "label=y", "before=t", "date-order=dmy", "k=1")).Table, "neighbor_row", "1 1")
}

func TestRowsOfOtherGroupsAreNoDuplicates(t *testing.T) {
	j := job(t, jobs.Transform, "input="+file(t, "x,zone / 1,u / 1,v / 1,u / 1,NA"), "within=zone")
	j.Stages = []pipeline.Stage{stages.Clean{DropDuplicates: true, DropMissing: true}}
	expectColumn(t, run(t, j).Table, "zone", "u v ")
}

func TestBeforeTellsLongNumbersApart(t *testing.T) {
	const large = 1_700_000_000_000_000_000
	for _, dataType := range []arrow.DataType{arrow.PrimitiveTypes.Int64, arrow.FixedWidthTypes.Timestamp_ns} {
		saved := func(times ...int64) string {
			path, when := filepath.Join(t.TempDir(), "rows.arrow"), pipeline.Column{Name: "t", Data: arrays.New(dataType, len(times), nil, arrow.GetBytes(times))}
			if err := tableio.Write(t.Context(), path, pipeline.NewTable(when, pipeline.NewColumn("x", make([]float64, len(times))))); err != nil {
				t.Fatal(err)
			}
			return path
		}
		fine := saved(large+1, large-1, large, large+1)
		expectColumn(t, run(t, job(t, jobs.Neighbors, "input="+fine, "before=t", "k=all")).Table, "neighbor_row", "1 2 1 1 2")
		expectColumn(t, run(t, job(t, jobs.Neighbors, "input="+saved(large), "query="+fine, "before=t", "k=all")).Table, "row", "0 3")
	}
}

func TestAModelKeepsTheCentresOfAnyDistance(t *testing.T) {
	input, query := "input="+salesFile(t, sales(8, 2100)), "input="+salesFile(t, sales(9, 10))
	for _, distance := range []string{"haversine", "gower"} {
		options := rule{distance: distance, k: 3}.options(input, "label=kind")
		expectSame(t, run(t, job(t, jobs.Predict, query, fitted(t, append(options, "recall=0.9")...))).Table, run(t, job(t, jobs.Predict, query, fitted(t, options...))).Table, 0)
	}
}

func TestWithinMatchesWhateverTheTypes(t *testing.T) {
	typed := func(text string) string {
		path := filepath.Join(t.TempDir(), "rows.parquet")
		run(t, job(t, jobs.Convert, "input="+file(t, text), "output="+path))
		return path
	}
	const reference, queries = "x,g / 0,-1 / 1,1 / 2,NA / 3,0 / 4,1", "x,g / 0,0 / 0,7 / 0,NA / 0,1 / 0,-1"
	for _, input := range []string{file(t, reference), typed(reference), typed(reference + " / 5,9000000000")} {
		for _, query := range []string{file(t, queries), typed(queries), typed(queries + " / 0,0.5")} {
			table := run(t, job(t, jobs.Neighbors, "input="+input, "query="+query, "within=g", "k=all")).Table
			expectColumn(t, table, "row", "0 3 3 4")
			expectColumn(t, table, "neighbor_row", "3 1 4 0")
		}
	}
}

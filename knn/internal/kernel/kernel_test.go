package kernel

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// testCase is one set of kernels on points of one width.
type testCase struct {
	*testing.T
	*rand.Rand
	set          *Set
	cols, stride int
}

// forEachCase covers every tail of a vector, of a stretch of 64 columns and of a chunk.
func forEachCase(t *testing.T, test func(testCase)) {
	for _, set := range Available() {
		for _, cols := range []int{1, 2, 3, 4, 5, 8, 11, 30, 64, 68, 127, 128, 129, 256, 300, 784} {
			t.Run(fmt.Sprint(set.Name, "/", cols), func(t *testing.T) {
				test(testCase{t, rand.New(rand.NewPCG(1, uint64(cols))), set, cols, Stride(cols)})
			})
		}
	}
}

// points mixes the shapes that push codes to the grid's limits: flat, alternating and single spikes.
func (t testCase) points(count int) []float64 {
	points := make([]float64, count*t.stride)
	for i := range count {
		size, shape := math.Pow(10, float64(t.IntN(5)-2)), t.IntN(7)
		for j := range t.cols {
			x := [...]float64{1, -1, float64(j%2*2 - 1), float64(1 - min(j, 1)), 0, t.NormFloat64(), t.ExpFloat64()}
			points[i*t.stride+j] = size * x[shape]
		}
	}
	return guarded(t.T, points)
}

// ids always holds the last of the points, which ends at the guard page.
func (t testCase) ids(count, points int) []int32 {
	ids := make([]int32, count)
	for i := range ids {
		ids[i] = t.Int32N(int32(points))
	}
	ids[t.IntN(count)] = int32(points - 1)
	return guarded(t.T, ids)
}

// box returns a box around a few points, and the steps to a unit that fit it.
func (t testCase) box() (low, high []float64, perStep float64) {
	low = t.points(1)
	high = guarded(t.T, low)
	extend(low, high, make([]float64, t.stride), t.points(3))
	side := []float64{0}
	maxDistances(side, low, high)
	return low, high, BoxSteps / max(side[0], SmallestSpan)
}

// dirty returns room for output that is not already zero.
func dirty[T any](t testCase, count int, fill T) []T {
	return guarded(t.T, slices.Repeat([]T{fill}, count))
}

func same[T comparable](t testCase, what string, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// near allows for adding up one term for each column in another order.
func (t testCase) near(what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= float64(t.cols)*0x1p-53*want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func TestGather(t *testing.T) {
	forEachCase(t, func(t testCase) {
		const rows = 9
		wide, narrow := dirty(t, rows*t.cols, 0.0), dirty(t, rows*t.cols, float32(0))
		for i := range wide {
			wide[i], narrow[i] = t.NormFloat64(), t.Float32()
		}
		shift, spread := t.points(1), dirty(t, t.stride, 1.0)
		for j := range t.cols {
			spread[j] += t.Float64()
		}
		for _, src := range []Source{{Float32: narrow}, {Float64: wide}, {Float32: narrow, Shift: shift, Spread: spread}, {Float64: wide, Shift: shift, Spread: spread}} {
			src.Cols = t.cols
			ids := t.ids(1+t.IntN(7), rows)
			got, want := dirty(t, len(ids)*t.stride, 7.0), dirty(t, len(ids)*t.stride, 8.0)
			if !t.set.Gather(got, &src, ids) || !gather(want, &src, ids) {
				t.Fatal("finite values were refused")
			}
			same(t, "points", got, want)
			t.checkMeasure(&src, ids, want)
			for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), -3 * MaxValue} {
				at := int(ids[0])*t.cols + t.IntN(t.cols)
				wide[at], narrow[at] = bad, float32(bad)
				if t.set.Gather(got, &src, ids) {
					t.Fatalf("%v was accepted", bad)
				}
				wide[at], narrow[at] = 1, 1
			}
		}
	})
}

func (t testCase) checkMeasure(src *Source, rows []int32, points []float64) {
	for n, measure := range t.set.Measure {
		if measure == nil {
			continue
		}
		query, got, want := t.points(1), dirty(t, Stride(len(rows)), 7.0), make([]float64, len(rows))
		measure(got, query, src, rows)
		plain().Distances[n](want, query, points)
		for i := 0; i < len(want) && Norm(n) == L2; i++ {
			want[i] = math.Sqrt(want[i])
		}
		same(t, "measured rows", got[:len(rows)], want)
	}
}

func TestDistancesAndGaps(t *testing.T) {
	forEachCase(t, func(t testCase) {
		for n := range norms {
			for _, count := range []int{1, 4, 11} {
				query, points := t.points(1), t.points(count)
				got, want := dirty(t, count, 7.0), make([]float64, count)
				t.set.Distances[n](got, query, points)
				plain().Distances[n](want, query, points)
				same(t, "distances", got, want)

				low, high, _ := t.box()
				ids := t.ids(count, count)
				t.set.Gaps[n](got, low, high, points, ids)
				n.gaps(want, low, high, points, ids)
				same(t, "gaps", got, want)
			}
		}
	})
}

func TestRough(t *testing.T) {
	forEachCase(t, func(t testCase) {
		if t.set.Rough == nil || t.cols < RoughCols {
			return
		}
		whole := func(count int) []float32 { // so that the order of the sums changes nothing
			values := dirty(t, count, float32(0))
			for i := range values {
				values[i] = float32(t.IntN(100) - 50)
			}
			return values
		}
		for _, count := range []int{1, 4, 11} {
			query, rows := whole(t.cols&^(RoughCols-1)), whole(count*t.cols)
			got, want := dirty(t, count, float32(7)), make([]float32, count)
			t.set.Rough(got, query, rows, t.cols)
			for i := range want {
				for j, x := range query {
					want[i] += (x - rows[i*t.cols+j]) * (x - rows[i*t.cols+j])
				}
			}
			same(t, "squares", got, want)
		}
	})
}

func TestRoughPowers(t *testing.T) {
	forEachCase(t, func(t testCase) {
		for count := 1; count <= 5 && t.set.RoughPowers != nil; count++ {
			size, power := math.Pow(10, float64(t.IntN(280)-140)), []float64{1.01, 1.5, 3, 7.3, HighestRoughPower}[t.IntN(5)]
			query, points, out := dirty(t, t.stride, 0.0), dirty(t, count*t.stride, 0.0), dirty(t, count, 0.0)
			for i := range points {
				query[i%t.stride] = float64(i%t.stride) * size
				// Powers of two are where an estimate is highest.
				points[i] = query[i%t.stride] + size*[]float64{0, 1, -2, t.NormFloat64()}[t.IntN(4)]
			}
			for i := range out {
				sum := 0.0
				for j, x := range query {
					sum += math.Pow(math.Abs(x-points[i*t.stride+j])/size, power)
				}
				for _, share := range []float64{1, 0.88} {
					if sum > 0 {
						t.set.RoughPowers(out, query, points, 1/(share*size*math.Pow(sum, 1/power)), float32(power))
					}
					if sum > 0 && (out[i] > MostRoughPowers) != (share < 1) {
						t.Fatalf("power %v at %v of the distance: the estimate is %v", power, share, out[i])
					}
				}
			}
		}
	})
}

func TestInt16(t *testing.T) {
	forEachCase(t, func(t testCase) {
		if t.set.MultiplyInt16 == nil {
			return
		}
		center := t.points(1)
		rounded := func(count int) []int16 {
			codes, points := dirty(t, count*t.stride, int16(7)), t.points(count)
			for i := range count {
				point, own, square := points[i*t.stride:][:t.stride], codes[i*t.stride:][:t.stride], []float64{0}
				squaredDistances(square, center, point)
				perStep := 32000 / max(math.Sqrt(square[0]), SmallestSpan)
				want, squares := make([]int16, t.stride), int32(0)
				for j, x := range point {
					want[j] = int16(math.RoundToEven((x - center[j]) * perStep))
					squares += int32(want[j]) * int32(want[j])
				}
				same(t, "squares", []int32{t.set.RoundInt16(own, center, point, perStep)}, []int32{squares})
				same(t, "codes", own, want)
			}
			return codes
		}
		rows, columns, panel := rounded(Int16Rows), rounded(Int16Cols), dirty(t, Int16Cols*t.stride, int16(0))
		var want Int16Products
		for i, code := range columns {
			col, j := i/t.stride, i%t.stride
			panel[j/2*2*Int16Cols+2*col+j%2] = code
			for row := range want {
				want[row][col] += int32(code) * int32(rows[row*t.stride+j])
			}
		}
		got := dirty(t, 1, Int16Products{{7}})
		t.set.MultiplyInt16(&got[0], rows, panel)
		same(t, "products", got[0][:], want[:])
	})
}

func TestExtend(t *testing.T) {
	forEachCase(t, func(t testCase) {
		low, high, _ := t.box()
		sum, points := t.points(1), t.points(5)
		wantLow, wantHigh, wantSum := slices.Clone(low), slices.Clone(high), slices.Clone(sum)
		t.set.Extend(low, high, sum, points)
		extend(wantLow, wantHigh, wantSum, points)
		same(t, "low, high and sum", slices.Concat(low, high, sum), slices.Concat(wantLow, wantHigh, wantSum))
	})
}

func TestRound(t *testing.T) {
	forEachCase(t, func(t testCase) {
		const count = 20
		points, ids := t.points(count), t.ids(count, count)
		for _, center := range [][]float64{t.points(1), dirty(t, t.stride, 0.0)} {
			got, want := dirty(t, count*L2.CodeBytes(t.stride), byte(7)), dirty(t, count*L2.CodeBytes(t.stride), byte(8))
			gotOut, wantOut := dirty(t, count, Rounding{}), make([]Rounding, count)
			t.set.Round(got, gotOut, center, points, ids, &t.set.Grid)
			round(want, wantOut, center, points, ids, &t.set.Grid)
			for i := range gotOut {
				t.near("loss", gotOut[i].Lost, wantOut[i].Lost)
				gotOut[i].Lost = wantOut[i].Lost
			}
			same(t, "roundings", gotOut, wantOut)
			same(t, "codes", got, want)
		}
		for _, n := range []Norm{L1, LMax} {
			low, high, perStep := t.box()
			got, want := dirty(t, count*n.CodeBytes(t.stride), byte(7)), dirty(t, count*n.CodeBytes(t.stride), byte(8))
			gotLost, wantLost := dirty(t, count, 7.0), make([]float64, count)
			t.set.RoundBox[n](got, gotLost, low, high, points, ids, perStep)
			n.roundBox(want, wantLost, low, high, points, ids, perStep)
			for i := range gotLost {
				t.near("box loss", gotLost[i], wantLost[i])
			}
			same(t, "box codes", got, want)
		}
	})
}

// packed returns panels of rows for the set's own grid and for the Go filter, and the probes' codes.
func (t testCase) packed(n Norm, panels, probes int) (own, signed, codes []byte) {
	rows, size, panelBytes := panels*PanelRows, n.CodeBytes(t.stride), n.PanelBytes(t.stride)
	all, points, ids := make([]byte, (rows+probes)*size), t.points(rows), t.ids(rows+probes, rows)
	if n == L2 {
		round(all, make([]Rounding, len(ids)), make([]float64, t.stride), points, ids, &t.set.Grid)
	} else {
		low, high, perStep := t.box()
		n.roundBox(all, make([]float64, len(ids)), low, high, points, ids, perStep)
	}
	pack := func(grid Grid) []byte {
		out := dirty(t, panels*panelBytes, byte(0))
		for row := range rows {
			panel, codes := out[row/PanelRows*panelBytes:][:panelBytes], all[row*size:][:size]
			if n != L2 {
				PackBox(panel, row%PanelRows, codes)
				continue
			}
			grid.PackDot(panel, row%PanelRows, codes)
			// Powers of two, so that fusing changes nothing; the last row is padding.
			SetWeights(panel, row%PanelRows, float32(int(1)<<(row%3)), float32(row))
			if row == rows-1 {
				SetWeights(panel, row%PanelRows, 0, float32(math.Inf(1)))
			}
		}
		return out
	}
	return pack(t.set.Grid), pack(plain().Grid), guarded(t.T, all[rows*size:])
}

func TestFilter(t *testing.T) {
	forEachCase(t, func(t testCase) {
		for n := range norms {
			for count := 1; count <= Tile; count++ {
				panels := 1 + t.IntN(9)
				own, signed, codes := t.packed(n, panels, count)
				probes := dirty(t, count, Probe{Limit: MaxBoxLimit})
				for i := range probes {
					probes[i].Scale, probes[i].Reach = float32(int(1)<<i), float32(i)
				}
				compare := func() []Hit {
					got, want := dirty(t, panels*count, Hit{}), make([]Hit, panels*count)
					got = got[:t.set.Filter[n](got, own, codes, probes, t.stride)]
					same(t, fmt.Sprint("hits of norm ", n), got, want[:plain().Filter[n](want, signed, codes, probes, t.stride)])
					return got
				}
				all := compare()
				// Each limit is now exactly some row's score, or just under it.
				for range 4 {
					for i := range probes {
						scores := all[t.IntN(panels)*count+i].Scores
						probes[i].Limit = slices.Min(scores[:1+t.IntN(PanelRows)])
						if probes[i].Limit > 0 && t.IntN(2) == 0 {
							probes[i].Limit = math.Nextafter32(probes[i].Limit, 0)
						}
					}
					compare()
				}
			}
		}
	})
}

func TestFilterPowers(t *testing.T) {
	forEachCase(t, func(t testCase) {
		for count := 1; count <= Tile && t.set.FilterPowers != nil; count++ {
			panels, size := 1+t.IntN(9), L1.CodeBytes(t.stride)
			rows, _, codes := t.packed(L1, panels, count)
			var table PowerTable
			for i := range table {
				table[i] = byte(t.IntN(256))
			}
			probes, all := dirty(t, count, Probe{}), make([]Hit, panels*count)
			for i := range all {
				for at := range size * PanelRows {
					difference := int(rows[i/count*size*PanelRows+at]) - int(codes[i%count*size+at/(8*PanelRows)*8+at%8])
					all[i].Scores[at/8%PanelRows] += float32(table[min(max(difference, -difference), len(table)-1)])
				}
			}
			for i := range probes { // some row's score, or just under it
				probes[i].Limit = max(0, slices.Min(all[t.IntN(panels)*count+i].Scores[:1+t.IntN(PanelRows)])-float32(t.IntN(2))/2)
			}
			got, want, kept := dirty(t, len(all), Hit{}), make([]Hit, len(all)), 0
			for i, h := range all {
				want[kept] = h
				kept = keep(want, kept, i/count, i%count, probes[i%count].Limit)
			}
			same(t, "hits", got[:t.set.FilterPowers(got, rows, codes, probes, t.stride, &table)], want[:kept])
		}
	})
}

func TestFilterPairs(t *testing.T) {
	forEachCase(t, func(t testCase) {
		for n := range norms {
			for count := 1; count <= Tile && t.set.FilterPairs[n] != nil; count++ {
				comparePairFilters(t, n, count)
			}
		}
	})
}

func comparePairFilters(t testCase, n Norm, count int) {
	panels := 1 + t.IntN(9)
	own, signed, codes := t.packed(n, panels, count)
	probes, rows := dirty(t, count, PairProbe{}), dirty(t, panels, PairRows{})
	compare := func() []Hit {
		got, want := dirty(t, panels*count, Hit{}), make([]Hit, panels*count)
		got = got[:t.set.FilterPairs[n](got, own, codes, probes, t.stride, rows)]
		same(t, fmt.Sprint("hits of norm ", n), got, want[:n.filterPairs(want, signed, codes, probes, t.stride, rows)])
		return got
	}
	for _, most := range []int{1, 30, 300, 1500} { // whole numbers, whose squares are exact
		length := func() float32 { return float32(t.IntN(1 + t.IntN(most))) }
		for i := range probes {
			probes[i] = PairProbe{float32(int(1) << i), -float32(t.IntN(1<<20) >> i), length(), length()}
		}
		for i := range panels * PanelRows {
			rows[i/PanelRows].Radii[i%PanelRows], rows[i/PanelRows].Lost[i%PanelRows] = length(), length()
		}
		compare()
	}
	if n == L2 {
		return
	}
	for i := range probes {
		probes[i] = PairProbe{Radius: MaxBoxLimit, Lost: -float32(t.IntN(9)) / 2}
	}
	all := compare()
	// One row of each panel is now just within its own radius of some probe, or just beyond it.
	for range 4 {
		for i := range probes {
			probes[i].Radius = 0
		}
		for p := range rows {
			probe, row := t.IntN(count), t.IntN(PanelRows)
			rows[p] = PairRows{}
			rows[p].Radii[row] = max(0, all[p*count+probe].Scores[row]-probes[probe].Lost-float32(t.IntN(2))/4)
		}
		compare()
	}
}

func TestInsert(t *testing.T) {
	forEachCase(t, func(t testCase) {
		const room = 90<<32 | math.MaxUint32
		got, lowest := dirty(t, InsertAlign*(1+t.IntN(4)), uint64(room)), map[uint32]uint64{}
		for range 100 {
			id := 1 + t.Uint32N(60)
			key := t.Uint64N(100)<<32 | uint64(id)
			last := t.set.Insert(got, key, lowest[id] == 0 && t.IntN(2) == 0)
			lowest[id] = min(key, cmp.Or(lowest[id], room))
			want := slices.AppendSeq(slices.Repeat([]uint64{room}, len(got)), maps.Values(lowest))
			slices.Sort(want)
			same(t, "keys", append(slices.Clone(got), last), append(want[:len(got)], want[len(got)-1]))
		}
	})
}

func TestCompare(t *testing.T) {
	forEachCase(t, func(t testCase) {
		const rows = 9
		size := (t.cols + CompareAlign - 1) / CompareAlign * CompareAlign
		random := func(count int) []byte {
			codes := dirty(t, count, byte(0))
			for i := range codes {
				codes[i] = byte([...]int{127, -127, t.IntN(255) - 127}[t.IntN(3)])
			}
			return codes
		}
		query, codes, ids := random(size), random(rows*size), t.ids(1+t.IntN(11), rows)
		got, want := dirty(t, len(ids), int32(7)), make([]int32, len(ids))
		for _, n := range []Norm{L2, L1} {
			t.set.Compare[n](got, query, codes, ids)
			plain().Compare[n](want, query, codes, ids)
			same(t, fmt.Sprint("sums of norm ", n), got, want)
		}
	})
}

func TestMark(t *testing.T) {
	forEachCase(t, func(t testCase) {
		every := 1 + t.IntN(Tile)
		got := dirty(t, 1+every*t.IntN(5), Hit{Panel: 3, Probe: 2, Mask: 1})
		for i := range got {
			for row := range PanelRows {
				got[i].Scores[row] = float32(t.IntN(9) - 4)
			}
		}
		want, limit := slices.Clone(got), float32(t.IntN(9)-4)
		same(t, "rows", []int{t.set.Mark(got, every, limit)}, []int{mark(want, every, limit)})
		same(t, "hits", got, want)
	})
}

func TestList(t *testing.T) {
	forEachCase(t, func(t testCase) {
		every, panels := 1+t.IntN(Tile), []int{1, 7, MostRows / PanelRows}[t.IntN(3)]
		hits, full := dirty(t, 1+every*(panels-1), Hit{}), t.IntN(3) == 0
		for i := range hits {
			hits[i] = Hit{Panel: int32(i / every), Probe: uint16(t.IntN(Tile)), Mask: uint16(t.Uint32())}
			if full {
				hits[i].Probe, hits[i].Mask = Tile-1, math.MaxUint16
			}
			for row := range PanelRows {
				hits[i].Scores[row] = t.Float32()
			}
		}
		got, want := &dirty(t, 1, Lists{})[0], &Lists{}
		t.set.List(got, hits, every)
		list(want, hits, every)
		for probe := range Tile {
			same(t, "rows", got.Take(probe), want.Take(probe))
		}
	})
}

func TestCutoff(t *testing.T) {
	forEachCase(t, func(t testCase) {
		every, values := 1+t.IntN(Tile), 1+t.IntN(1000)
		hits := dirty(t, 1+every*t.IntN(6), Hit{})
		for i := range hits {
			for row := range PanelRows {
				hits[i].Scores[row] = float32(t.IntN(values) - values/4)
			}
		}
		for k := 1; k <= RankKeys; k++ {
			got := t.set.Cutoff(hits, every, k)
			same(t, "cutoff", []float32{got}, []float32{cutoff(hits, every, k)})
			if rows := mark(hits, every, got); rows < k && got <= math.MaxFloat32 {
				t.Fatalf("%d rows are within the cutoff for %d", rows, k)
			}
		}
	})
}

func TestRank(t *testing.T) {
	forEachCase(t, func(t testCase) {
		for count := 1; count <= RankKeys; count++ {
			keys, got := dirty(t, RankKeys, int32(0)), dirty(t, RankKeys, int32(7))
			for i := range keys {
				keys[i] = int32(t.Uint32()) >> (t.IntN(2) * 29)
			}
			t.set.Rank((*[RankKeys]int32)(got), (*[RankKeys]int32)(keys), count)
			sorted := slices.Sorted(slices.Values(keys[:count]))
			for i, key := range keys[:count] {
				same(t, "rank", got[i:i+1], []int32{int32(slices.Index(sorted, key))})
			}
		}
	})
}

func TestPick(t *testing.T) {
	for _, set := range Available() {
		t.Setenv("KNNPIPE_KERNEL", set.Name)
		if picked, err := Pick(); err != nil || picked.Name != set.Name {
			t.Errorf("asked for %s: got %v, %v", set.Name, picked, err)
		}
	}
	t.Setenv("KNNPIPE_KERNEL", "abacus")
	if _, err := Pick(); err == nil {
		t.Error("an unknown kernel was accepted")
	}
}

// BenchmarkFilter reports multiplications as bytes, when no row passes.
func BenchmarkFilter(b *testing.B) {
	for _, set := range Available() {
		for _, stride := range []int{8, 32, 128, 384} {
			b.Run(fmt.Sprint(set.Name, "/", stride), func(b *testing.B) {
				const count = 36
				panels, codes := make([]byte, count*L2.PanelBytes(stride)), make([]byte, Tile*L2.CodeBytes(stride))
				hits, probes := make([]Hit, count*Tile), slices.Repeat([]Probe{{Limit: -1}}, Tile)
				b.SetBytes(int64(count * PanelRows * Tile * stride))
				for b.Loop() {
					set.Filter[L2](hits, panels, codes, probes, stride)
				}
			})
		}
	}
}

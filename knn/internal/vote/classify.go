package vote

import (
	"math"
	"slices"

	"github.com/knnpipe/knnpipe/knn/internal/result"
)

// Vote is the outcome for one query.
type Vote struct {
	Class      int32   // the winner; -1 if the query has no neighbours
	Confidence float64 // the winner's share of the votes
	Tied       bool    // another class had as many votes, and lost by its nearest voter or its code
}

// Classifier holds the classes of the reference rows. It is safe for concurrent use.
type Classifier struct {
	labels  []int32
	classes int
	sizes   []int // rows in each class, when votes are balanced
	// groups has each row's group, if it is left out with that, and inGroup the rows of each group and class.
	groups  []int32
	inGroup map[[2]int32]int
}

// NewClassifier takes each reference row's class, as knn.NewClassifier describes.
func NewClassifier(labels []int32, classes int, balanced bool) *Classifier {
	c := &Classifier{labels: labels, classes: classes}
	if balanced {
		c.sizes = make([]int, classes)
		for _, class := range labels {
			c.sizes[class]++
		}
	}
	return c
}

// LeavingOut returns a classifier for a self-search with these groups as Keys.Apart. Its balanced votes go by the
// sizes of the classes without the query's group.
func (c *Classifier) LeavingOut(groups []int32) *Classifier {
	if c.sizes == nil || groups == nil {
		return c
	}
	other := *c
	other.groups, other.inGroup = groups, map[[2]int32]int{}
	for row, group := range groups {
		other.inGroup[[2]int32{group, c.labels[row]}]++
	}
	return &other
}

// Voter returns the scratch space that one goroutine needs to take votes.
func (c *Classifier) Voter() *ClassVoter {
	return &ClassVoter{classifier: c, tallies: make([]tally, c.classes)}
}

// ClassVoter takes votes, one at a time. Votes on one query with rising k build on each other.
type ClassVoter struct {
	classifier *Classifier
	tallies    []tally // by class
	voted      []int32 // the classes with a voter, ascending, which fixes the order of sums
	level      []int32 // the classes with a voter at the distance being counted
	total      float64

	cursor
	closer, tied int // rows with a whole vote, and with a share
}

// tally is one class's votes. The arrays are indexed by Weights.
type tally struct {
	closer, tied [2]float64
	votes        float64
	nearest      float64
	rows         int // at the distance being counted
	inGroup      int // of the group being summed up
	voted        bool
}

// Vote returns the class that the k nearest rows of a query choose. k is at most the k searched.
func (v *ClassVoter) Vote(r *result.Result, query, k int, w Weights) Vote {
	if v.moveTo(r, query, k) {
		v.reset()
	}
	if kth := v.neighbors.Kth(v.closerHits, k-v.closer); kth != v.kth {
		v.countThrough(kth)
	}
	share := min(1, float64(k-v.closer)/float64(v.tied))
	most := 0.0
	v.total = 0
	for _, class := range v.voted {
		t := &v.tallies[class]
		t.votes = t.closer[w] + float64(share*t.tied[w])
		if v.classifier.sizes != nil {
			t.votes /= float64(v.classSize(class))
		}
		v.total += t.votes
		if t.votes > most {
			most = t.votes
		}
	}
	return v.winner(most * (1 - result.Tie))
}

// Share returns a class's share of the last vote.
func (v *ClassVoter) Share(class int32) float64 {
	if t := &v.tallies[class]; t.voted {
		return t.votes / v.total
	}
	return 0
}

// Shares fills dst, which has an entry for each class, with the shares of the last vote.
func (v *ClassVoter) Shares(dst []float64) {
	clear(dst)
	for _, class := range v.voted {
		dst[class] = v.Share(class)
	}
}

func (v *ClassVoter) reset() {
	for _, class := range v.voted {
		v.tallies[class] = tally{}
	}
	v.voted, v.closer, v.tied = v.voted[:0], 0, 0
}

func (v *ClassVoter) classSize(class int32) int {
	switch c, self := v.classifier, v.neighbors.Self; {
	case self != result.NoRow && c.groups != nil:
		return c.sizes[class] - c.inGroup[[2]int32{c.groups[self], class}]
	case self != result.NoRow && c.labels[self] == class:
		return c.sizes[class] - 1
	}
	return v.classifier.sizes[class]
}

// winner picks among the classes that have at least enough votes.
func (v *ClassVoter) winner(enough float64) Vote {
	vote, nearest, leaders := Vote{Class: -1}, math.Inf(1), 0
	for _, class := range v.voted {
		if t := &v.tallies[class]; t.votes >= enough {
			nearest = min(nearest, t.nearest)
			leaders++
		}
	}
	for _, class := range v.voted {
		if t := &v.tallies[class]; t.votes >= enough && t.nearest <= result.TiedWith(nearest) {
			return Vote{Class: class, Confidence: t.votes / v.total, Tied: leaders > 1}
		}
	}
	return vote
}

// countThrough brings the tallies up to a new k-th distance. Rows at one distance are counted in
// integers first, so that no sum depends on how they were ordered or grouped.
func (v *ClassVoter) countThrough(kth float64) {
	v.kth, v.tied = kth, 0
	for _, class := range v.voted {
		v.tallies[class].tied = [2]float64{}
	}
	for at := v.closerHits; at < len(v.neighbors.Hits) && v.neighbors.Hits[at].Distance <= result.TiedWith(kth); {
		distance := v.neighbors.Hits[at].Distance
		for ; at < len(v.neighbors.Hits) && v.neighbors.Hits[at].Distance == distance; at++ {
			v.countHit(v.neighbors.Hits[at])
		}
		if closerThan(distance, kth) {
			v.closer += v.castLevel(distance, true)
			v.closerHits = at
		} else {
			v.tied += v.castLevel(distance, false)
		}
	}
}

func (v *ClassVoter) countHit(h result.Hit) {
	labels := v.classifier.labels
	if h.ID >= 0 {
		if h.ID != v.neighbors.Self {
			v.count(labels[h.ID], 1)
		}
		return
	}
	g := v.neighbors.Groups[^h.ID]
	whole, without := g.Parts()
	if whole.Size() <= result.SmallGroup {
		for row := range whole.All {
			v.count(labels[row], 1)
		}
	} else {
		for _, c := range result.Summary(whole, v.classifier, func() []classCount { return v.countClasses(whole) }) {
			v.count(c.class, c.rows)
		}
	}
	for _, row := range without {
		v.tallies[labels[g.First+int64(row)]].rows--
	}
	if g.Holds(v.neighbors.Self) {
		v.tallies[labels[v.neighbors.Self]].rows--
	}
}

func (v *ClassVoter) count(class int32, rows int) {
	if v.tallies[class].rows == 0 {
		v.level = append(v.level, class)
	}
	v.tallies[class].rows += rows
}

// castLevel turns the rows counted at one distance into votes, and returns how many there were.
func (v *ClassVoter) castLevel(distance float64, whole bool) (rows int) {
	weight := InverseDistance.at(distance, v.nearest)
	for _, class := range v.level {
		t := &v.tallies[class]
		if t.rows == 0 {
			continue
		}
		if !t.voted {
			t.voted, t.nearest = true, distance
			at, _ := slices.BinarySearch(v.voted, class)
			v.voted = slices.Insert(v.voted, at, class)
		}
		sums := &t.tied
		if whole {
			sums = &t.closer
		}
		sums[Uniform] += float64(t.rows)
		sums[InverseDistance] += float64(weight * float64(t.rows))
		rows, t.rows = rows+t.rows, 0
	}
	v.level = v.level[:0]
	return rows
}

type classCount struct {
	class int32
	rows  int
}

// countClasses returns how many of a group's rows each class has.
func (v *ClassVoter) countClasses(g *result.Group) (counts []classCount) {
	for row := range g.All {
		class := v.classifier.labels[row]
		if v.tallies[class].inGroup++; v.tallies[class].inGroup == 1 {
			counts = append(counts, classCount{class: class})
		}
	}
	for i, c := range counts {
		counts[i].rows, v.tallies[c.class].inGroup = v.tallies[c.class].inGroup, 0
	}
	return counts
}

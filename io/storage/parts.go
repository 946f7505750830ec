package storage

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// Part names one shard's file.
type Part struct {
	// Index counts from 0 and is less than Of.
	Index, Of int
	// Fingerprint is letters and digits that all shards of one job over the same inputs share.
	// Extension is such as ".parquet"; the dot may be left out.
	Fingerprint, Extension string
}

// The program's name in a part's name is what shows that the file is ours to replace.
var partName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^part-(\d{5,9})-of-(\d{5,9})-knnpipe-(\w+)\.([\w.]+)$`)
})

func (p Part) name() string {
	return fmt.Sprintf("part-%05d-of-%05d-knnpipe-%s.%s", p.Index, p.Of, p.Fingerprint, p.Extension)
}

func parsePart(name string) (Part, bool) {
	if !strings.HasPrefix(name, "part-") {
		return Part{}, false
	}
	m := partName().FindStringSubmatch(name)
	if m == nil {
		return Part{}, false
	}
	index, _ := strconv.Atoi(m[1])
	of, _ := strconv.Atoi(m[2])
	return Part{index, of, m[3], m[4]}, index < of
}

func (p Part) sameRun(other Part) bool {
	other.Index = p.Index
	return p == other
}

// CreatePart starts one shard's part in a folder that holds nothing but parts and _SUCCESS.
// Commit first removes what an earlier run with another fingerprint left there, and writes _SUCCESS
// if this part was the last one missing. It fails with fault.Locked if such a run is still adding
// parts.
func CreatePart(ctx context.Context, folder string, p Part) (Pending, error) {
	p.Extension = strings.TrimPrefix(p.Extension, ".")
	if _, ok := parsePart(p.name()); !ok {
		return nil, fault.Usage.Errorf("shard %d/%d cannot be written as %s", p.Index, p.Of, p.name())
	}
	s, err := storeFor(ctx, folder)
	if err != nil {
		return nil, err
	}
	shard := &shard{store: s, folder: folder, part: p}
	if shard.atStart, err = shard.survey(ctx); err != nil {
		return nil, err
	}
	// Two tries of one shard write the same bytes, so either may win.
	if shard.draft, err = s.draft(ctx, Join(folder, p.name()), always); err != nil {
		return nil, err
	}
	return newPending(ctx, shard.draft, func() error { return shard.publish(ctx) }), nil
}

type shard struct {
	store   store
	folder  string
	part    Part
	draft   draft
	atStart contents
}

// contents is what a folder of parts holds, as one run sees it.
type contents struct {
	own     int
	foreign []string // sorted
	marked  bool
}

func (s *shard) survey(ctx context.Context) (contents, error) {
	names, err := s.store.names(ctx, s.folder)
	if err != nil {
		return contents{}, err
	}
	var c contents
	for _, name := range names {
		part, isPart := parsePart(name)
		switch {
		case name == marker:
			c.marked = true
		case isPart && s.part.sameRun(part):
			c.own++
		case isPart:
			c.foreign = append(c.foreign, name)
		case !strings.HasPrefix(name, ".") && name != "lost+found":
			return c, fault.Usage.Errorf("%s holds %s, which is not a shard's part; give the shards a folder of their own", s.folder, name)
		}
	}
	slices.Sort(c.foreign)
	return c, nil
}

func (s *shard) publish(ctx context.Context) error {
	ctx, cancel := withGrace(ctx)
	defer cancel()
	now, err := s.survey(ctx)
	if err != nil {
		return err
	}
	for _, name := range now.foreign {
		if _, old := slices.BinarySearch(s.atStart.foreign, name); !old {
			return s.contested()
		}
	}
	if len(now.foreign) > 0 || now.marked && now.own < s.part.Of {
		if err := s.store.remove(ctx, s.folder, append([]string{marker}, now.foreign...)...); err != nil {
			return err
		}
	}
	if err := s.draft.publish(); err != nil {
		return err
	}
	return s.settle(ctx)
}

// settle makes the marker tell the truth. Other shards change the folder meanwhile, so each change
// is followed by another look: whoever acts last has seen the final state.
func (s *shard) settle(ctx context.Context) error {
	const looks = 10
	for look := range looks {
		now, err := s.survey(ctx)
		if err != nil {
			return err
		}
		complete := now.own == s.part.Of && len(now.foreign) == 0
		switch {
		case now.own == 0: // Another run has taken the folder, and the marker is its business.
			return s.contested()
		case complete && (look == 0 || !now.marked): // Marking again also clears away what dead runs left.
			err = s.store.mark(ctx, s.folder)
		case !complete && now.marked:
			err = s.store.remove(ctx, s.folder, marker)
		case len(now.foreign) > 0:
			return s.contested()
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
	return s.contested()
}

func (s *shard) contested() error {
	return fault.Locked.Errorf("%s is being written by the shards of another job, or of other inputs; try again when they have finished", s.folder)
}

// checkAllParts refuses to read an unfinished folder of parts as if it were the whole table.
func checkAllParts(folder string, entries []Entry) error {
	found := map[Part]int{}
	for _, e := range entries {
		if part, ok := parsePart(e.Relative); ok {
			part.Index = 0
			found[part]++
		}
	}
	for run, n := range found {
		if n < run.Of {
			return fault.Data.Errorf("%s holds %d of %d parts; run the missing shards, or read these with %s", folder, n, run.Of, Join(folder, "part-*"))
		}
	}
	return nil
}

package jobs

import (
	"cmp"
	"context"
	"slices"

	tableio "github.com/knnpipe/knnpipe/io"
	"github.com/knnpipe/knnpipe/jobs/internal/drift"
	"github.com/knnpipe/knnpipe/jobs/internal/input"
	"github.com/knnpipe/knnpipe/jobs/internal/output"
	"github.com/knnpipe/knnpipe/jobs/option"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

var transformEntry = ActionEntry{
	Action: Transform,
	flags:  func(j *Job) option.Set { return slices.Concat(j.fileFlags(), j.columnFlags()) },
	parse: func(j Job) (action, error) {
		dataset, err := j.datasetOptions()
		dataset.want.Everything = true
		return transformOptions{dataset, j.destination()}, err
	},
}

type transformOptions struct {
	dataset     datasetOptions
	destination output.Destination
}

// run writes the rows as the stages leave them, for people or for the next command.
func (o transformOptions) run(ctx context.Context, s *session) error {
	sink, err := s.openSink(ctx, o.destination)
	if err != nil {
		return err
	}
	in, err := o.dataset.selectColumns(ctx, s)
	if err == nil {
		err = s.budget.Check(in.Size().Bytes(1))
	}
	if err != nil {
		return err
	}
	rows, err := in.load(ctx, s, false)
	if err != nil {
		return err
	}
	var profile drift.Profile
	chains := sink.Format != "" && sink.Format != tableio.CSV
	if chains {
		rows, profile, err = in.fitAndProfile(ctx, s, rows)
	} else {
		rows, err = in.fit(ctx, s, rows)
	}
	if err != nil {
		return err
	}
	stop := s.watch.Start("write")
	t, copies := input.NameCopies(rows)
	t.Columns = slices.DeleteFunc(t.Columns, func(c pipeline.Column) bool { return c.Role == pipeline.Dropped })
	if err = checkNames(t); err == nil && chains {
		t, err = in.ForChain(t, copies, profile)
	}
	if stop(); err == nil {
		err = s.write(sink, t)
	}
	if err != nil {
		return err
	}
	return s.commit(sink)
}

// fitAndProfile takes the raw rows' profile while the stages run, since a fit often leaves a thread idle.
func (in selection) fitAndProfile(ctx context.Context, s *session, raw *pipeline.Dataset) (staged *pipeline.Dataset, profile drift.Profile, _ error) {
	held := [2]*pipeline.Dataset{raw, raw} // each lets go of its own, so that later stages can have the memory
	err := parallel.Each(ctx, len(held), func(task int) (err error) {
		rows := held[task]
		if held[task] = nil; task == 0 {
			profile = in.chainProfile(ctx, rows)
		} else {
			staged, err = in.fit(ctx, s, rows)
		}
		return err
	})
	return staged, profile, err
}

func (o transformOptions) dryRun(ctx context.Context, s *session) error {
	return cmp.Or(o.dataset.dryRun(ctx, s), s.checkDestination(o.destination))
}

func checkNames(t *pipeline.Table) error {
	seen := map[string]bool{}
	for _, name := range t.Names() {
		if seen[name] {
			return fault.Usage.Errorf("the table would have two columns named %q; give a column one role here, or rename it", name)
		}
		seen[name] = true
	}
	return nil
}

package jobs

import (
	"context"
	"slices"

	tableio "github.com/knnpipe/knnpipe/io"
	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/jobs/internal/input"
	"github.com/knnpipe/knnpipe/jobs/internal/output"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// transform writes the rows as the stages leave them, for people or for the next command.
func (r *run) transform(ctx context.Context) error {
	sink, err := r.openSink(ctx, r.destination())
	if err != nil {
		return err
	}
	selection, p, err := r.selectInput(ctx)
	if err != nil {
		return err
	}
	t, err := r.transformed(ctx, selection, p)
	if err != nil {
		return err
	}
	defer r.watch.Start("write")()
	if sink.Format != "" && sink.Format != tableio.CSV {
		if t, err = selection.ForChain(t); err != nil {
			return err
		}
	}
	if err := sink.Write(t); err != nil {
		return err
	}
	return r.commit(sink)
}

// transformed returns all the input's columns, unpacked, after the stages.
func (r *run) transformed(ctx context.Context, selection *input.Selection, p plan) (*pipeline.Table, error) {
	if err := r.checkMemory(selection.Size().Bytes(2 + len(p.stages))); err != nil {
		return nil, err
	}
	t, err := r.load(ctx, selection, false)
	remaining := p.stages
	if err == nil && p.split.TestSize > 0 { // stages listed before a hold-out must not see it
		var prepared pipeline.Prepared
		prepared, err = pipeline.Prepare(ctx, t, p.stages)
		t, remaining = prepared.Rows, prepared.Remaining
	}
	if err == nil {
		t, err = r.runStages(ctx, t, remaining)
	}
	if err != nil {
		return nil, err
	}
	r.logSteps(t, len(p.stages))
	defer r.watch.Start("stages")()
	t = t.Unpack().Clone()
	t.Columns = slices.DeleteFunc(t.Columns, func(c pipeline.Column) bool { return c.Role == pipeline.Dropped })
	seen := map[string]bool{}
	for _, name := range t.Names() {
		if seen[name] {
			return nil, fault.Usage.Errorf("the table would have two columns named %q; give a column one role here, or rename it", name)
		}
		seen[name] = true
	}
	return t, nil
}

// commit publishes the outputs, of which the last is the job's table.
func (r *run) commit(sinks ...*output.Sink) error {
	last := sinks[len(sinks)-1]
	if err := output.Commit(sinks...); err != nil {
		return err
	}
	r.result.Table = last.Table()
	return nil
}

// convert copies a table as it is into another format.
func (r *run) convert(ctx context.Context) error {
	sink, err := r.openSink(ctx, r.destination())
	if err != nil {
		return err
	}
	source, err := r.openInput(ctx)
	if err != nil {
		return err
	}
	selection, err := source.Copy(slices.Concat(r.Columns.ID, r.Columns.Keep), r.Columns.Drop)
	if err != nil {
		return err
	}
	// Only the whole of a text file, or of several parts, settles the columns' types.
	size, request := selection.Size(), format.Request{Ragged: sink.Format != "" && sink.Format != tableio.CSV}
	if size.Typed && len(source.Files) <= 1 {
		request.BatchRows = selection.BatchRows()
	} else if err := r.checkMemory(size.Bytes(1)); err != nil {
		return err
	}
	for batch, err := range prefetch(ctx, timed(&r.watch, "read", selection.Batches(ctx, request))) {
		if err == nil {
			batch.Metadata = source.ChainMetadata()
			err = r.write(sink, batch)
		}
		if err != nil {
			return err
		}
		r.result.RowsRead += int64(batch.Len())
	}
	defer r.watch.Start("write")()
	return r.commit(sink)
}

func (r *run) write(sink *output.Sink, t *pipeline.Table) error {
	defer r.watch.Start("write")()
	return sink.Write(t)
}

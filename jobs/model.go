package jobs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/knnpipe/knnpipe/io/storage"
	"github.com/knnpipe/knnpipe/jobs/internal/modelfile"
	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/stages"
)

// Model scores raw rows: it holds the fitted stages, the selected setting and the training rows.
type Model struct {
	manifest  modelfile.Manifest
	reference score.Reference
	labels    score.Labels
	setting   score.Setting

	// mu guards searcher, which keeps its index from one Predict to the next.
	mu       sync.Mutex
	searcher *score.Searcher
}

// OpenModel reads a model that fit or Save wrote.
func OpenModel(ctx context.Context, location string) (*Model, error) {
	file, err := modelfile.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readModel(ctx, file, 0)
}

// readModel reads the features too, unless they are to be searched sliceRows at a time.
func readModel(ctx context.Context, file *modelfile.File, sliceRows int) (*Model, error) {
	t, err := file.Columns(ctx)
	if err != nil {
		return nil, err
	}
	m := &Model{manifest: file.Manifest, reference: score.Reference{Table: t}}
	m.setting.K = file.K
	var errs [4]error
	t.History, errs[0] = stages.Load(file.Stages)
	m.labels, errs[1] = score.ReadLabels(t, file.Task)
	m.setting.Distance, errs[2] = knn.ParseDistance(file.Distance)
	m.setting.Weights, errs[3] = knn.ParseWeights(file.Weights)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, file.Damaged(err)
	}
	if sliceRows > 0 {
		m.reference.Slices, m.reference.SliceRows = file.Slices, sliceRows
	} else if t.Matrix, err = file.Matrix(ctx); err != nil {
		return nil, err
	}
	return m, nil
}

// Save writes the model to a local or s3:// file, whole or not at all.
func (m *Model) Save(ctx context.Context, location string) error {
	pending, err := storage.Create(ctx, location)
	if err != nil {
		return err
	}
	defer pending.Abort()
	if err := m.write(pending); err != nil {
		return fmt.Errorf("saving %s: %w", storage.Redact(location), err)
	}
	return pending.Commit()
}

func (m *Model) write(out io.Writer) (err error) {
	manifest := m.manifest
	if manifest.Stages, err = stages.Save(m.reference.History); err != nil {
		return err
	}
	return modelfile.Write(out, manifest, m.reference.Table)
}

// Predict scores raw rows, which have the training rows' features by name, and returns the table
// that the predict command would write. Calls take turns, and each uses all processors.
func (m *Model) Predict(ctx context.Context, rows *pipeline.Table, options Prediction) (*pipeline.Table, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.searcher == nil {
		m.searcher = score.NewSearcher(m.reference, knn.Options{Distance: m.setting.Distance})
	}
	result, err := (&run{Job: Job{Action: Predict, Table: rows, Prediction: options}, model: m}).do(ctx)
	if err != nil {
		m.searcher = nil // a search that was cut short may still be using it
	}
	return result.Table, err
}

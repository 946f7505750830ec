// Package stages has knnpipe's stages, one to a file. A stage is a struct of options, whose fields tagged
// key give the flags, the job file's keys and the help. What it learns is a second struct that embeds the
// first, and is stored as JSON in models and in the metadata of a chain's tables.
package stages

import (
	"encoding/json"
	"fmt"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/wording"
)

// Entry describes a stage to the command line and to job files.
type Entry struct {
	// New returns a pointer to the stage with its default options.
	New func() pipeline.Stage
	// NewFitted returns a pointer to load a fitted stage into. It is nil for a stage that is its own Fitted.
	NewFitted func() pipeline.Fitted
	// Help is one line, and Example the options of a typical use on Glass or the digits.
	Help, Example string
}

// All lists the stages that have a command.
var All = []Entry{cleanEntry, imputeEntry, encodeEntry, normalizeEntry, binarizeEntry, cropEntry, boostEntry, projectEntry, weighEntry, splitEntry}

// New returns the named stage with its default options.
func New(name string) (pipeline.Stage, error) {
	entry, err := find(name)
	if err != nil {
		return nil, err
	}
	return entry.New(), nil
}

func find(name string) (Entry, error) {
	var names []string
	for _, entry := range All {
		if names = append(names, entry.New().Name()); names[len(names)-1] == name {
			return entry, nil
		}
	}
	return Entry{}, fault.Usage.Errorf("there is no stage %q; %s", name, wording.Suggest(name, names))
}

// Checker is a stage that can judge its options before any input is read.
type Checker interface {
	Check() error
}

// Saved is a fitted stage as it is stored.
type Saved = stored[json.RawMessage]

type stored[State any] struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	State   State  `json:"state"`
}

// Save returns the steps in the form that Load reads.
func Save(steps pipeline.FittedPlan) ([]Saved, error) {
	return store(steps, func(state any) (json.RawMessage, error) { return json.Marshal(state) })
}

// Marshal returns the JSON of what Save returns, without the second pass that encoding/json makes over raw JSON.
func Marshal(steps pipeline.FittedPlan) ([]byte, error) {
	saved, err := store(steps, func(state any) (any, error) { return state, nil })
	if err != nil {
		return nil, err
	}
	return json.Marshal(saved)
}

func store[State any](steps pipeline.FittedPlan, encode func(any) (State, error)) ([]stored[State], error) {
	saved := make([]stored[State], len(steps))
	for i, step := range steps {
		if err := CanSave(step); err != nil {
			return nil, err
		}
		state, err := encode(step.Fitted)
		if err != nil {
			return nil, fmt.Errorf("saving stage %s: %w", step.Name(), err)
		}
		saved[i] = stored[State]{step.Name(), step.Summary, state}
	}
	return saved, nil
}

// CanSave returns an error for a stage that is not one of All.
func CanSave(stage pipeline.Stage) error {
	if _, err := New(stage.Name()); err != nil {
		return fault.Usage.Errorf("stage %q is Go code, which a model file cannot hold; "+
			"apply it to the DataFrame before fitting and before predicting", stage.Name())
	}
	return nil
}

// Load returns the steps that Save stored.
func Load(saved []Saved) (pipeline.FittedPlan, error) {
	steps := make(pipeline.FittedPlan, len(saved))
	for i, s := range saved {
		entry, err := find(s.Name)
		if err == nil {
			steps[i] = pipeline.Step{Fitted: entry.unfitted(), Summary: s.Summary}
			err = json.Unmarshal(s.State, steps[i].Fitted)
		}
		if err != nil {
			return nil, fault.Data.Errorf("stored stage %q cannot be read: %w", s.Name, err)
		}
	}
	return steps, nil
}

func (e Entry) unfitted() pipeline.Fitted {
	if e.NewFitted == nil {
		return e.New().(pipeline.Fitted)
	}
	return e.NewFitted()
}

// Of returns those of the plan's stages that are a T, or point to one.
func Of[T pipeline.Stage](plan pipeline.Plan) []T {
	var found []T
	for _, stage := range plan {
		switch s := any(stage).(type) {
		case T:
			found = append(found, s)
		case *T:
			found = append(found, *s)
		}
	}
	return found
}

func damaged(stage pipeline.Stage) error {
	return fault.Data.Errorf("what is stored of the stage %s is damaged; fit it again", stage.Name())
}

// expectFeatures guards a fitted stage against rows that it was not fitted for.
func expectFeatures(stage pipeline.Stage, m *matrix.Matrix, fitted int) error {
	if m.Cols != fitted {
		return fault.Data.Errorf("%s was fitted on %d features, but these rows have %d", stage.Name(), fitted, m.Cols)
	}
	return nil
}

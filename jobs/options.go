package jobs

import (
	"slices"

	"github.com/knnpipe/knnpipe/io/storage"
	"github.com/knnpipe/knnpipe/jobs/option"
)

// Options returns the options that the job's action has, bound to the job's fields.
func (j *Job) Options() option.Set {
	var (
		files      = option.Of("Output", j)
		columns    = option.Of("Columns", &j.Columns)
		shorthands = option.Of("Stages", &j.Shorthands)
		scoring    = option.Of("Scoring", &j.Scoring)
		validation = option.Of("Validation", &j.Split, &j.Validation).Without("task")
		prediction = option.Of("Prediction", &j.Prediction)
		queries    = option.Of("Queries", &j.Queries)
		own        option.Set
	)
	probabilities := option.Of("Output", &j.Prediction).Only("probabilities")
	switch j.Action {
	case Transform:
		own = slices.Concat(files, columns)
	case Evaluate:
		own = slices.Concat(files, probabilities, columns, shorthands, scoring, validation.Without("report"))
	case Fit:
		own = slices.Concat(files.Without("to"), probabilities, columns, shorthands, scoring, validation)
	case Predict:
		own = slices.Concat(files, columns.Only("label", "id", "keep"), prediction, queries.Without("query"))
	case Neighbors:
		own = slices.Concat(files, columns, shorthands, scoring.Only("k", "distance"), queries)
	case Describe:
		own = slices.Concat(files.Only("input"), columns)
	case Convert:
		own = slices.Concat(files, columns.Only("id", "keep", "drop"))
	case Plot:
		own = slices.Concat(files.Without("to"), columns, option.Of("Plot", &j.Plot), option.Of("Plot", &j.Validation).Only("shape"))
	}
	return slices.Concat(own, option.Of("Text input", &j.Text), option.Of("Running", &j.Running))
}

// locations returns the options that name a file or folder.
func (j *Job) locations() []*string {
	return []*string{
		&j.Input, &j.Output, &j.Validation.Test, &j.Validation.Report, &j.Prediction.Model,
		&j.Queries.Query, &j.Queries.Rejects, &j.Running.PromFile,
	}
}

// record returns the job as plain values, with no secret in them.
func (j Job) record() map[string]any {
	for _, location := range j.locations() {
		*location = storage.Redact(*location)
	}
	values := j.Options().Values()
	values["action"] = j.Action
	var listed []map[string]any
	for _, stage := range j.Stages {
		listed = append(listed, map[string]any{stage.Name(): option.Of("", stage).Values()})
	}
	if listed != nil {
		values["stages"] = listed
	}
	return values
}

// Package jobs runs knnpipe's actions. Flags, a job file and a Go program all fill in a Job and
// call Run, so they take one path and give one answer.
package jobs

import (
	"io"
	"log/slog"

	"github.com/knnpipe/knnpipe/io/delimited"
	"github.com/knnpipe/knnpipe/jobs/monitor"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/stages"
)

// Action is what a job does with its rows.
type Action string

// The actions, each of which is also a command. Transform writes the rows as the stages leave them.
const (
	Transform Action = ""
	Evaluate  Action = "evaluate"
	Fit       Action = "fit"
	Predict   Action = "predict"
	Neighbors Action = "neighbors"
	Audit     Action = "audit"
	Describe  Action = "describe"
	Convert   Action = "convert"
	Plot      Action = "plot"
)

// Job is one run of knnpipe. Zero values are the defaults, and options that the action does not use
// are ignored. A field's key tag is its flag and its key in a job file.
type Job struct {
	Action Action
	// Input is a file, glob or folder, local or s3://. Empty or "-" is standard input.
	Input string `key:"input" help:"the FILE, glob or folder to read"`
	// Table, if set, is read in place of Input.
	Table *pipeline.Table
	// With no Output and no Console.Stdout, the job's table stays in its Result.
	Output string `key:"output" help:"the PATH to write: a folder for evaluate, audit and a shard, else a file whose extension picks the format"`
	To     string `key:"to" help:"the FORMAT of a table that goes to standard output or to a shard's part: csv, arrow or parquet"`

	Text    delimited.Options
	Columns pipeline.Roles
	Stages  []pipeline.Stage

	Shorthands Shorthands
	Scoring    Scoring
	// Split is used by evaluate and fit. What it sets replaces the options of a split in Stages.
	Split      stages.Split
	Validation Validation
	Prediction Prediction
	Queries    Queries
	Plot       Plotting
	Running    Running

	Console Console

	// given lists the options that a flag or a job file set, if only to zero.
	given []string
}

// Shorthands add the usual stages, in this order, after those in Job.Stages. DropUnlabeled goes before them.
type Shorthands struct {
	DropUnlabeled  bool     `key:"drop-unlabeled" help:"drop rows with a missing or infinite label"`
	Impute         string   `key:"impute" help:"fill missing values by this METHOD: mean or median"`
	Encode         bool     `key:"encode" help:"turn text and categorical features into columns of 0 and 1, and dates into numbers"`
	Normalize      string   `key:"normalize" help:"scale the features by this METHOD: minmax, standard, robust, quantile or l2"`
	FeatureWeights []string `key:"feature-weights" help:"multiply the scaled features by these WEIGHTS, such as sqft=3,age=0.5"`
}

// Scoring lists the settings to try. Neighbors takes one K and one Distance. A K may be knn.All.
type Scoring struct {
	Auto        bool     `key:"auto" help:"prepare a raw table, learn a distance, and choose whatever is not given"`
	K           []int    `key:"k" help:"the NUMBERS of neighbours, such as 5 (the default), 1,3,5, 1..20 or, with --radius, all"`
	Distance    []string `key:"distance" help:"the DISTANCES: euclidean (the default), manhattan, chebyshev, minkowski:P, cosine, haversine, gower"`
	Radius      *float64 `key:"radius" help:"a neighbour must be at most this DISTANCE away"`
	Ties        string   `key:"ties" help:"which ROWS tied with the k-th a list has: first (the default) or all"`
	Weights     []string `key:"weights" help:"the WEIGHTS of votes: uniform (the default), distance"`
	Task        string   `key:"task" help:"the TASK: classify (the default) or regress"`
	ClassWeight string   `key:"class-weight" help:"the RULE balanced divides each vote by the size of its class"`
	Recall      float64  `key:"recall" help:"save time on a large search by finding only this SHARE of the true neighbours, such as 0.95 (default: all)"`
}

// Validation says how settings are judged, beyond the split.
type Validation struct {
	Test       string       `key:"test" help:"score the rows of this FILE instead of splitting the input"`
	TestLabels string       `key:"test-labels" help:"take the label of the rows of --test, row for row, from this FILE of one column"`
	Select     string       `key:"select" help:"the METRIC that chooses among settings (default: accuracy, or rmse in a regression)"`
	Baseline   string       `key:"baseline" help:"another CLASSIFIER to score: lda is Fisher's linear discriminant"`
	Require    []string     `key:"require" help:"exit with 3, and write no model, unless the estimate meets a CONDITION such as 'macro_f1>=0.8'"`
	Importance bool         `key:"importance" help:"measure the score that is lost when each feature is shuffled"`
	Report     string       `key:"report" help:"also write evaluate's outputs to this FOLDER"`
	Shape      stages.Shape `key:"shape" help:"draw the features as images of this HEIGHTxWIDTH"`
}

// Prediction says what predict scores with, and what it adds to its table.
type Prediction struct {
	Model         string   `key:"model" help:"the model FILE that fit wrote"`
	Probabilities bool     `key:"probabilities" help:"add a column with each class's share of the vote"`
	Neighbors     int      `key:"neighbors" help:"add the rows, distances, ids and labels of the N nearest training rows"`
	AbstainBelow  float64  `key:"abstain-below" help:"leave the prediction empty where its confidence is under this SHARE"`
	Positive      string   `key:"positive" help:"the CLASS, of two, that --cutoff, precision, recall, f1 and average_precision are of (default: the rarer)"`
	Cutoff        string   `key:"cutoff" help:"predict the positive class from this SHARE of the vote up; best chooses one for --select"`
	Interval      float64  `key:"interval" help:"in a regression, add bounds that hold this SHARE of new labels, such as 0.9"`
	Drift         string   `key:"drift" help:"write each feature's counts of missing, unseen and outlying values in the new rows to this FILE"`
	AllowDrift    []string `key:"allow-drift" help:"score the new rows even if these feature COLUMNS do not match the training rows"`
	Row           []string `key:"row" help:"score one row, given as NAME=VALUE pairs"`
	Interactive   bool     `key:"interactive" help:"ask for rows one value at a time"`
}

// Queries are the options of the rows that predict and neighbors stream.
type Queries struct {
	Query      string `key:"query" help:"find neighbours for the rows of this FILE (default: for each row of the input, among the others)"`
	Rejects    string `key:"rejects" help:"write rows that cannot be scored to this FILE, instead of stopping at the first"`
	MaxRejects *int   `key:"max-rejects" help:"stop all the same once more than N rows are rejected"`
	Shard      Shard  `key:"shard" help:"score only part I/N of the rows, into a folder; given as N, I is $JOB_COMPLETION_INDEX"`
}

// Plotting says what plot draws: a scatter of two columns or, with Validation.Shape, images.
type Plotting struct {
	X      string `key:"x" help:"the COLUMN along the bottom"`
	Y      string `key:"y" help:"the COLUMN up the side"`
	Images int    `key:"images" help:"the NUMBER of rows to draw with --shape (default: 40)"`
}

// Running are the options of the process. Log and PromFile are the command line's alone.
type Running struct {
	Threads   int    `key:"threads" help:"the NUMBER of threads (default: the CPUs that the machine or container has)"`
	MaxMemory Bytes  `key:"max-memory" help:"the SIZE of memory to stay within, such as 2GiB (default: the container's limit)"`
	Quiet     bool   `key:"quiet" help:"print nothing but errors and the table that was asked for"`
	Log       string `key:"log" help:"the FORMAT of logs: text (the default) or json"`
	PromFile  string `key:"prom-file" help:"write the outcome to this FILE for Prometheus' node exporter"`
}

// Console is where a job talks to its user. With the zero value it is silent.
type Console struct {
	// Stdin defaults to the process's own.
	Stdin io.Reader
	// Stdout takes summaries, and a table that has no Output. Stderr takes questions.
	Stdout, Stderr io.Writer
	// Terminal says that a person reads Stdout, so a table is previewed rather than encoded.
	Terminal bool
	Log      *slog.Logger
	Progress *monitor.Progress
	// OutOfMemory is for a program that runs one job and nothing else. It is called when a buffer is about
	// to take the process past the memory limit. Without it the job stops too, but only after that buffer.
	OutOfMemory func(error)
}

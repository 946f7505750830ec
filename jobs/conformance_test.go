package jobs_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/knnpipe/knnpipe/jobs"
	"github.com/knnpipe/knnpipe/jobs/option"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/stages"
)

// stageOptions has one or more sets of options for each stage.
var stageOptions = map[string][]string{
	"clean":     {"drop-missing=true drop-duplicates=true where=steps>0"},
	"impute":    {"method=mean", "method=median", "indicate=true"},
	"encode":    {"", "max-categories=2"},
	"normalize": {"method=minmax", "method=standard", "method=robust", "method=quantile", "method=l2"},
	"binarize":  {"threshold=0.25"},
	"crop":      {"shape=1x3 box=0,1,1,2"},
	"project":   {"method=pca components=2", "method=lda", "method=nca", "method=nca bins=3 hidden=8 components=2 seed=1"},
	"boost":     {""},
	"weigh":     {"feature-weights=wide=3"},
	"split":     {"cv=3 seed=4", "test-size=0.3 no-shuffle=true", "cv=loo"},
}

// Every stage must pass this.
func TestStageConformance(t *testing.T) {
	for _, entry := range stages.All {
		name := entry.New().Name()
		if stageOptions[name] == nil {
			t.Errorf("%s has no options to be tested with", name)
		}
		for _, options := range stageOptions[name] {
			t.Run(name+" "+options, func(t *testing.T) {
				stage := fromFlags(t, entry, options)
				if viaYAML := fromYAML(t, name, options); !reflect.DeepEqual(stage, viaYAML) {
					t.Errorf("flags give %+v, and YAML gives %+v", stage, viaYAML)
				}
				load := func(rows string, roles ...string) *pipeline.Table {
					return run(t, job(t, jobs.Transform, append(roles, "input="+file(t, rows), "label=y")...)).Table
				}
				roles := []string{"id=key", "drop=colour"}
				if name == "encode" || name == "impute" {
					roles = roles[:1]
				}
				rows := load(messy(8, 40, 10*strings.Count(name, "impute")), roles...)
				checkOrdinaryRows(t, stage, rows)
				checkDegenerateRows(t, stage, rows.Take(nil))
				checkDegenerateRows(t, stage, load("wide,narrow,steps,y / 1,,1,a / 2,,2,b / 3,,1,a / 5,,1,b"))
				checkDegenerateRows(t, stage, load("wide,narrow,steps,y / 1,,1,a / 2,,2,b / 3,,1,a / 5,,1,b", "categorical=narrow"))
			})
		}
	}
}

func fromFlags(t *testing.T, entry stages.Entry, options string) pipeline.Stage {
	stage := entry.New()
	for assignment := range strings.FieldsSeq(options) {
		key, value, _ := strings.Cut(assignment, "=")
		o, err := option.Of("", stage).Find(key)
		if err != nil || o.Parse(value) != nil {
			t.Fatalf("cannot set %s: %v", assignment, err)
		}
	}
	return stage
}

func fromYAML(t *testing.T, name, options string) pipeline.Stage {
	text := "stages:\n  - " + name + ":\n"
	for assignment := range strings.FieldsSeq(options) {
		text += "      " + strings.Replace(assignment, "=", ": ", 1) + "\n"
	}
	return jobFile(t, text).Stages[0]
}

func checkOrdinaryRows(t *testing.T, stage pipeline.Stage, rows *pipeline.Table) {
	loose := pipeline.NewDataset(rows)
	m, _ := loose.Features()
	packed := loose.WithMatrix(m)
	state := func() string {
		options, _ := json.Marshal(stage)
		return fmt.Sprint(string(options), loose.Table().Columns, loose.Rows, loose.History, packed.Table().Columns)
	}
	before := state()
	var outputs []*pipeline.Table
	for _, d := range []*pipeline.Dataset{loose, packed} {
		out, err := pipeline.Plan{stage}.Fit(t.Context(), d)
		if err != nil {
			t.Fatal(err)
		}
		outputs = append(outputs, out.Table())
	}
	expectSame(t, outputs[1], outputs[0], 0)
	if state() != before {
		t.Error("the stage changed its input, or itself")
	}

	saved, err := stages.Save(outputs[0].History)
	if err != nil {
		t.Fatal(err)
	}
	steps, err := stages.Load(saved)
	if err != nil {
		t.Fatal(err)
	}
	again, summary, err := steps[0].Transform(t.Context(), loose)
	if err != nil || summary == "" || summary != steps[0].Summary {
		t.Fatalf("after saving and loading: %q, %v; want %q", summary, err, steps[0].Summary)
	}
	expectSame(t, again.Table(), outputs[0], 0)
	refitted, err := steps.Stages().Refit(t.Context(), loose)
	if err != nil {
		t.Fatal(err)
	}
	expectSame(t, refitted.Table(), outputs[0], 0)
}

// With no rows, or a column with no values, a stage gives a table that can be stored, or a clear refusal.
func checkDegenerateRows(t *testing.T, stage pipeline.Stage, rows *pipeline.Table) {
	out, err := pipeline.Run(t.Context(), rows, stage)
	if err != nil {
		if fault.KindOf(err) == fault.Bug {
			t.Errorf("on %d rows: %v", rows.Len(), err)
		}
		return
	}
	if _, err := stages.Save(out.History); err != nil {
		t.Error(err)
	}
	for _, c := range out.Columns {
		if c.Data.Len() != out.Len() {
			t.Errorf("column %s has %d of %d rows", c.Name, c.Data.Len(), out.Len())
		}
	}
}

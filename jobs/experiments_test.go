package jobs_test

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/knnpipe/knnpipe/jobs"
	"github.com/knnpipe/knnpipe/pipeline"
)

// TestExperiments runs the example jobs against counts that NumPy, SciPy and scikit-learn gave.
func TestExperiments(t *testing.T) {
	in, err := os.Open("testdata/experiments.csv")
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	records, err := csv.NewReader(in).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	expected := map[string][][]string{}
	for _, record := range records[1:] {
		expected[record[0]] = append(expected[record[0]], record[1:])
	}
	for name, rows := range expected {
		t.Run(name, func(t *testing.T) {
			if strings.HasPrefix(name, "usps") && os.Getenv("USPS") == "" {
				t.Skip("set USPS to the full path of usps.h5")
			}
			j, err := jobs.ReadFile(t.Context(), "examples/"+name+".yaml")
			if err != nil {
				t.Fatal(err)
			}
			got := correctCounts(t, run(t, j))
			for _, row := range rows {
				if key, want := strings.Join(row[:3], " "), row[3]+" of "+row[4]; got[key] != want {
					t.Errorf("%s: %s right, want %s", key, got[key], want)
				}
			}
		})
	}
}

// correctCounts reads the metrics table, whose first rows are those of the reported split.
func correctCounts(t *testing.T, result *jobs.Result) map[string]string {
	table, err := pipeline.FromFrame(result.Metrics)
	if err != nil {
		t.Fatal(err)
	}
	cells := map[string][]string{}
	for _, name := range table.Names() {
		cells[name] = texts(t, table, name)
	}
	counts := map[string]string{}
	for i, metric := range cells["metric"] {
		if metric == "accuracy" && cells["fold"][i] == "" && cells["split"][i] == cells["split"][0] {
			value, _ := strconv.ParseFloat(cells["value"][i], 64)
			rows, _ := strconv.ParseFloat(cells["rows"][i], 64)
			counts[cells["classifier"][i]+" "+cells["distance"][i]+" "+cells["k"][i]] = fmt.Sprint(math.Round(value*rows), " of ", rows)
		}
	}
	return counts
}

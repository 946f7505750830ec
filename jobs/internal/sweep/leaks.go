package sweep

import (
	"fmt"
	"slices"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/stages"
)

// checkLeaks refuses rows on which, even after rewinding, an earlier command of a chain has used
// what it learned from rows that are about to be held out.
func checkLeaks(rows *pipeline.Table, selecting, holdingOut bool) error {
	split := slices.IndexFunc(rows.History, func(step pipeline.Step) bool { return step.Stage.Kind() == pipeline.Splits })
	for i, step := range rows.History {
		name := step.Stage.Name()
		// All that encode can learn from a held-out row is a column that is zero in every other row.
		if step.Stage.Kind() != pipeline.Learns || name == (stages.Encode{}).Name() {
			continue
		}
		if !selecting && rows.HasHoldOut() && i > split {
			continue
		}
		advice := "list the stages in a job file, which fits them again for each fold"
		if isLastChange(rows.History, i) && name == (stages.Impute{}).Name() {
			advice = "take it out of the chain and give this command --impute instead"
		}
		if holdingOut && !selecting {
			advice = fmt.Sprintf("move split before %s, or %s", name, advice)
		}
		return fault.Usage.Errorf("%s learned from rows that are about to be held out, and that cannot be undone here; %s", name, advice)
	}
	return nil
}

func isLastChange(history []pipeline.Step, i int) bool {
	return !slices.ContainsFunc(history[i+1:], func(step pipeline.Step) bool { return step.Stage.Kind().ChangesFeatures() })
}

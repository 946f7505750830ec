package stages

import "github.com/knnpipe/knnpipe/pipeline"

// Influence implements pipeline.Influenced.
func (s Encode) Influence(d *pipeline.Dataset) pipeline.Influence {
	found := pipeline.Influence{Own: map[string]int{}}
	groups, _ := d.Groups()
	for _, f := range d.With(pipeline.Category) {
		if f.Role.Has(pipeline.Date) || s.Codes && s.MaxCategories == 0 { // a code that one row has is as unlike the others as an unseen one
			continue
		}
		levels := d.Levels(f).Merged()
		counts, runnerUp := levels.Counts(), 0
		passedOver := make([]bool, len(counts))
		if s.MaxCategories > 0 && len(counts) > s.MaxCategories {
			for _, code := range byFrequency(counts)[s.MaxCategories:] {
				passedOver[code], runnerUp = true, max(runnerUp, counts[code])
			}
		}
		inGroup := map[[2]int32]int{}
		for row, group := range groups {
			inGroup[[2]int32{group, levels.Codes[row]}]++
		}
		for row, code := range levels.Codes {
			leftOut := 1
			if groups != nil {
				leftOut = inGroup[[2]int32{groups[row], code}]
			}
			switch {
			case code < 0 || passedOver[code] || counts[code]-leftOut > runnerUp:
			case runnerUp > 0:
				found.Rows = append(found.Rows, row)
			case !s.Codes:
				found.Own[f.Name+"="+levels.Names[code]] = row
			}
		}
	}
	return found
}

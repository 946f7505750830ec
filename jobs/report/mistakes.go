package report

import (
	"html/template"
	"slices"
)

const (
	maxMistakes  = 20
	maxNeighbors = 7
)

type mistakesView struct {
	Rows []mistakeView
	// Width and Height are the size to draw images at, or zero without them.
	Width, Height float64
	MostNeighbors int
	HasIDs        bool
	// Shortened says that some rows have more neighbours than are shown.
	Shortened bool
}

type mistakeView struct {
	exampleView
	Predicted, Confidence string
	Neighbors             []exampleView
}

type exampleView struct {
	Row                 int64
	ID, Label, Distance string
	// Style says whether a neighbour has the actual class of the mistake.
	Style string
	Image template.URL
}

func (r *Report) mistakesView() (v mistakesView) {
	mistakes := slices.Clone(r.Mistakes[:min(len(r.Mistakes), maxMistakes)])
	var levels extent
	for i, m := range mistakes {
		v.HasIDs = v.HasIDs || m.ID != ""
		v.Shortened = v.Shortened || len(m.Neighbors) > maxNeighbors
		mistakes[i].Neighbors = m.Neighbors[:min(len(m.Neighbors), maxNeighbors)]
		v.MostNeighbors = max(v.MostNeighbors, len(mistakes[i].Neighbors))
		levels.include(m.Pixels...)
		for _, neighbor := range mistakes[i].Neighbors {
			levels.include(neighbor.Pixels...)
		}
	}
	var encoder imageEncoder
	view := func(e Example, style string) exampleView {
		shown := exampleView{Row: e.Row, ID: e.ID, Label: e.Label, Distance: number(e.Distance), Style: style}
		if r.Shape.fits(e) {
			v.Width, v.Height = r.Shape.enlarged()
			shown.Image = template.URL(encoder.dataURL(r.Shape.image(e, levels)))
		}
		return shown
	}
	for _, m := range mistakes {
		row := mistakeView{exampleView: view(m.Example, ""), Predicted: m.Predicted, Confidence: percent(m.Confidence, 0)}
		for _, neighbor := range m.Neighbors {
			style := "wrong"
			if r.Regression {
				style = "plain"
			} else if neighbor.Label == m.Label {
				style = "right"
			}
			row.Neighbors = append(row.Neighbors, view(neighbor, style))
		}
		v.Rows = append(v.Rows, row)
	}
	return v
}

package report

import (
	"fmt"
	"html/template"
	"io"
)

// WriteHTML writes the report as one page that needs no other file, network or script.
func (r *Report) WriteHTML(w io.Writer) error {
	const page = `<!doctype html><meta charset="utf-8"><title>{{.Title}}</title><h1>{{.Title}}</h1>
<table>{{range .Scores}}<tr><th>{{.Name}}<td>{{.Value}}{{end}}</table>
`
	return template.Must(template.New("report").Parse(page)).Execute(w, r)
}

// WriteScatter draws the points as "png" or "svg".
func WriteScatter(_ io.Writer, format string, _ Scatter) error {
	return fmt.Errorf("cannot draw a scatter as %s yet", format)
}

// WriteImages draws a grid of images, captioned with their labels, as "png" or "svg".
func WriteImages(_ io.Writer, format string, _ Shape, _ []Example) error {
	return fmt.Errorf("cannot draw images as %s yet", format)
}

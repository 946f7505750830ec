package stages

import (
	"cmp"
	"context"
	"fmt"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/labels"
	"github.com/knnpipe/knnpipe/pipeline/lookup"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/wording"
	"github.com/knnpipe/knnpipe/stages/linear"
	"github.com/knnpipe/knnpipe/stages/nca"
)

var projectEntry = Entry{
	New:       func() pipeline.Stage { return &Project{} },
	NewFitted: func() pipeline.Fitted { return &projector{} },
	Help:      "replace the features by a few combinations of them",
	Example:   "data/sonar.csv --label last --method pca --components 10",
}

// Project replaces the features by their principal components or Fisher's discriminants, or by a map
// that is learned so that near rows have like labels.
type Project struct {
	Method     string `key:"method" json:"method" help:"the METHOD: pca (the default) keeps the most variance; lda best separates the classes; nca learns a distance that predicts the label"`
	Components int    `key:"components" json:"components" help:"the NUMBER of features to make; lda makes at most, and by default, one fewer than the classes, and nca by default up to 30"`
	Bins       int    `key:"bins" json:"bins,omitempty" help:"nca bends each feature at this NUMBER of its quantiles"`
	Hidden     int    `key:"hidden" json:"hidden,omitempty" help:"nca combines features through a layer with this NUMBER of units"`
	Task       string `key:"task" json:"task,omitempty" help:"nca's TASK: classify or regress (default: as the label looks)"`
	Seed       int    `key:"seed" json:"seed,omitempty" help:"the NUMBER that nca's random choices start from"`
}

// projector is Project, fitted.
type projector struct {
	Project
	Projection linear.Projection `json:"projection,omitzero"`
	// Network is nca's map, and Passed the number of last features that go by it as they are.
	Network *nca.Network `json:"network,omitempty"`
	Passed  int          `json:"passed,omitempty"`
}

// Name implements pipeline.Stage.
func (Project) Name() string { return "project" }

// Kind implements pipeline.Stage.
func (Project) Kind() pipeline.Kind { return pipeline.Learns }

// Check implements Checker.
func (s Project) Check() error {
	if err := wording.OneOf("project's method", s.method(), "pca", "lda", "nca"); err != nil {
		return err
	}
	switch {
	case s.Method == "nca":
		return s.checkNCA()
	case s.Bins != 0 || s.Hidden != 0:
		return fault.Usage.Errorf("--bins and --hidden are for project --method nca")
	case s.Components < 0 || s.Components == 0 && s.method() == "pca":
		return fault.Usage.Errorf("project needs --components of 1 or more")
	}
	return nil
}

func (s Project) method() string { return cmp.Or(s.Method, "pca") }

// Fit implements pipeline.Stage.
func (s Project) Fit(ctx context.Context, train *pipeline.Dataset) (pipeline.Fitted, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	if s.Method == "nca" {
		return s.fitNCA(ctx, train)
	}
	m, err := train.FiniteFeatures()
	if err != nil {
		return nil, err
	}
	projection, err := s.learn(train, m)
	if err != nil {
		return nil, err
	}
	if most := len(projection.Axes); most < max(1, s.Components) {
		return nil, fault.Data.Errorf("project can make at most %d components by %s from these %d rows of %d features; lower --components",
			most, s.method(), train.Len(), m.Cols)
	}
	if s.Components > 0 {
		projection = projection.Leading(s.Components)
	}
	return projector{Project: s, Projection: projection}, nil
}

func (s Project) learn(train *pipeline.Dataset, m *matrix.Matrix) (linear.Projection, error) {
	if s.method() == "pca" {
		return linear.PrincipalComponents(m, s.Components)
	}
	classes, err := labels.Classes(train)
	if err != nil {
		return linear.Projection{}, err
	}
	discriminant, err := linear.FitDiscriminant(m, classes.Codes, len(classes.Names))
	if err != nil {
		return linear.Projection{}, err
	}
	return discriminant.Projection, nil
}

// Transform implements pipeline.Fitted.
func (s projector) Transform(ctx context.Context, d *pipeline.Dataset) (*pipeline.Dataset, string, error) {
	m, err := d.FiniteFeatures()
	if err == nil && s.Method == "nca" {
		return s.transformNCA(ctx, d, m)
	}
	if err == nil {
		err = expectFeatures(s, m, len(s.Projection.Centre))
	}
	for i := 0; i < len(s.Projection.Axes) && err == nil; i++ {
		err = expectFeatures(s, m, len(s.Projection.Axes[i]))
	}
	if err != nil {
		return nil, "", err
	}
	names := s.names(d, len(s.Projection.Axes))
	summary := fmt.Sprintf("made %s of %s by %s, with %.1f%% of the variance",
		wording.Count(len(names), "component"), wording.Count(m.Cols, "feature"), s.method(), 100*s.Projection.Explained())
	if s.method() == "lda" {
		summary += " between classes"
	}
	return d.WithFeatures(s.Name(), names, s.Projection.Apply(m)), summary, nil
}

func (s Project) names(d *pipeline.Dataset, components int) []string {
	names, taken := make([]string, components), lookup.NewFinder("", d.Names())
	for i := range names {
		names[i] = taken.FreeName(fmt.Sprint(s.method(), i+1))
	}
	return names
}

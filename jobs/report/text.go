package report

import (
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// undefined stands where a score has no value.
const undefined = "–"

func count(n int) string { return humanize.Comma(int64(n)) }

// grouped writes a number of moderate size with that many decimals, or with commas if it has none.
func grouped(v float64, decimals int) string {
	if decimals == 0 {
		return humanize.Comma(int64(math.Round(v)))
	}
	if v == 0 {
		v = 0 // not -0
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

// number writes four significant digits, and all the digits before the point.
func number(v float64) string {
	size := math.Abs(v)
	switch {
	case math.IsNaN(v):
		return undefined
	case v == 0:
		return "0"
	case size < 1e-4 || size >= 1e12:
		return strconv.FormatFloat(v, 'g', 4, 64)
	}
	return grouped(v, max(3-int(math.Floor(math.Log10(size))), 0))
}

// percent never rounds to all or nothing.
func percent(share float64, decimals int) string {
	if math.IsNaN(share) {
		return undefined
	}
	value, least := 100*share, math.Pow10(-decimals)
	switch {
	case share > 0 && value < least/2:
		return "<" + grouped(least, decimals) + "%"
	case share < 1 && value >= 100-least/2:
		return ">" + grouped(100-least, decimals) + "%"
	}
	return grouped(value, decimals) + "%"
}

func isPercentage(metric string) bool {
	return strings.HasSuffix(metric, "accuracy") || metric == "error_rate"
}

func metricText(metric string, v float64) string {
	if isPercentage(metric) {
		return percent(v, 2)
	}
	return number(v)
}

// explain returns a metric's title, and its meaning for a reader who does not know it.
func explain(metric string) (title, meaning string) {
	switch metric {
	case "accuracy":
		return "Accuracy", "rows predicted right"
	case "error_rate":
		return "Error rate", "rows predicted wrong"
	case "balanced_accuracy":
		return "Balanced accuracy", "mean recall of the classes"
	case "macro_f1":
		return "Macro F1", "mean F1 of the classes"
	case "mcc":
		return "MCC", "1 is perfect, 0 is chance"
	case "roc_auc":
		return "ROC AUC", "1 is perfect, 0.5 is chance"
	case "mae":
		return "MAE", "mean absolute error"
	case "rmse":
		return "RMSE", "root mean squared error"
	case "r2":
		return "R²", "1 is perfect, 0 is as good as the mean"
	}
	return metric, ""
}

func metricTitle(metric string) string {
	title, _ := explain(metric)
	return title
}

func baselineTitle(name string) string {
	switch name {
	case "majority":
		return "Always the largest class"
	case "mean":
		return "Always the mean"
	case "lda":
		return "Linear discriminant (LDA)"
	}
	return name
}

package tableio

import (
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/knnpipe/knnpipe/io/storage"
)

// partition is a folder named key=value, which gives the files below it a column.
type partition struct{ key, value string }

func partitionsOf(file storage.Entry) (partitions []partition) {
	for folder := range strings.SplitSeq(path.Dir(file.Relative), "/") {
		if key, value, ok := strings.Cut(folder, "="); ok && key != "" {
			partitions = append(partitions, partition{unescape(key), unescape(value)})
		}
	}
	return partitions
}

func unescape(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		return plain
	}
	return name // a % that escapes nothing
}

func (p partition) isNull() bool { return p.value == "__HIVE_DEFAULT_PARTITION__" }

// dataType is int64 for a whole number, unless that would lose its spelling, as with month=01.
func (p partition) dataType() arrow.DataType {
	if n, err := strconv.ParseInt(p.value, 10, 64); p.isNull() || err == nil && strconv.FormatInt(n, 10) == p.value {
		return arrow.PrimitiveTypes.Int64
	}
	return arrow.BinaryTypes.String
}

func (p partition) column(rows int) arrow.Array {
	builder := array.NewBuilder(memory.DefaultAllocator, p.dataType())
	builder.Reserve(rows)
	number, _ := strconv.ParseInt(p.value, 10, 64) // used only where dataType has parsed it
	text, isText := builder.(*array.StringBuilder)
	for range rows {
		switch {
		case p.isNull():
			builder.AppendNull()
		case isText:
			text.Append(p.value)
		default:
			builder.(*array.Int64Builder).UnsafeAppend(number)
		}
	}
	return builder.NewArray()
}

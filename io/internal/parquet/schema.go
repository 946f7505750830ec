package parquet

import (
	"errors"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/io/internal/columns"
	"github.com/knnpipe/knnpipe/io/internal/decode"
)

// leaf is a stored column.
type leaf struct {
	name string
	// chunk is its position in each row group.
	chunk    int
	physical meta.Type
	// width is the bytes in a decoded value, or 0 where that varies. A boolean takes one.
	width int
	valueType
	levels
	// shape holds the repetition levels of one row, which every row must repeat.
	shape []int32
	// fixedSize marks a list that its writer declared to be of one size.
	fixedSize bool
}

// levels are the definition and repetition levels that a place in the schema implies.
type levels struct {
	maxDefinition, maxRepetition int32
	// In a list column, a definition level under listLevel is a null row, and one under
	// elementLevel is an empty list.
	listLevel, elementLevel int32
}

func (l *leaf) isList() bool { return l.maxRepetition > 0 }

func (l *leaf) dataType() arrow.DataType {
	if l.isList() {
		return columns.ListOf(l.element, len(l.shape))
	}
	return l.element
}

// schemaWalk turns the footer's depth-first list of elements into leaves.
type schemaWalk struct {
	elements []meta.SchemaElement
	chunks   int
}

func parseSchema(elements []meta.SchemaElement) (leaves []*leaf, chunks int, err error) {
	if len(elements) == 0 {
		return nil, 0, errors.New("no schema")
	}
	w := schemaWalk{elements: elements[1:]}
	leaves, err = w.children(&elements[0], "", levels{}, 0)
	return leaves, w.chunks, err
}

func (w *schemaWalk) children(group *meta.SchemaElement, prefix string, at levels, depth int) (leaves []*leaf, err error) {
	if depth >= decode.MaxNesting || at.maxRepetition >= decode.MaxNesting {
		return nil, decode.ErrNesting
	}
	for range group.NumChildren.V {
		found, err := w.next(prefix, at, depth)
		if err != nil {
			return nil, err
		}
		leaves = append(leaves, found...)
	}
	return leaves, nil
}

// next returns the columns in the next element. A struct gives one for each field; a list or a map gives one in all.
func (w *schemaWalk) next(prefix string, at levels, depth int) ([]*leaf, error) {
	if len(w.elements) == 0 {
		return nil, errors.New("the schema ends too soon")
	}
	e := &w.elements[0]
	w.elements = w.elements[1:]
	name, repeated := prefix+e.Name, e.RepetitionType.V == meta.Repeated
	at = at.inside(e.RepetitionType.V)
	if e.NumChildren.V == 0 && e.Type.Valid {
		if w.chunks++; w.chunks > decode.MaxColumns {
			return nil, decode.ErrColumns
		}
		l, err := newLeaf(e, name, w.chunks-1, at)
		return []*leaf{l}, err
	}
	if !repeated { // a list is two elements, of which the inner is repeated
		depth++
	}
	leaves, err := w.children(e, name+".", at, depth)
	if err != nil {
		return nil, err
	}
	unsupported := func(what format.Unsupported) []*leaf {
		return []*leaf{{name: name, valueType: valueType{element: what}}}
	}
	switch logicalType(e).(type) {
	case *meta.MapType:
		return unsupported("maps"), nil
	case *meta.VariantType:
		return unsupported("variants"), nil
	case *meta.ListType:
		repeated = true
	}
	switch {
	case !repeated:
		return leaves, nil
	case len(leaves) != 1:
		return unsupported("lists of structs"), nil
	}
	leaves[0].name = name
	return leaves, nil
}

func (l levels) inside(repetition meta.FieldRepetitionType) levels {
	if repetition == meta.Repeated {
		if l.maxRepetition == 0 {
			l.listLevel = l.maxDefinition
		}
		l.maxRepetition++
		l.elementLevel = l.maxDefinition + 1
	}
	if repetition != meta.Required {
		l.maxDefinition++
	}
	return l
}

var physicalWidths = map[meta.Type]int{
	meta.Boolean: 1, meta.Int32: 4, meta.Int64: 8, meta.Int96: 12, meta.Float: 4, meta.Double: 8, meta.ByteArray: 0,
}

func newLeaf(e *meta.SchemaElement, name string, chunk int, at levels) (l *leaf, err error) {
	l = &leaf{name: name, chunk: chunk, physical: e.Type.V, levels: at, shape: []int32{0}}
	var known bool
	if l.width, known = physicalWidths[l.physical]; l.physical == meta.FixedLenByteArray {
		l.width = int(e.TypeLength.V)
		known = l.width > 0
	}
	if !known {
		return nil, errors.New("a column of no known type")
	}
	l.valueType, err = typeOf(l.physical, l.width, logicalType(e))
	return l, err
}

// convertedTypes gives the logical type that each annotation of old writers stands for.
var convertedTypes = map[deprecated.ConvertedType]meta.LogicalTypeValue{
	deprecated.UTF8:            &meta.StringType{},
	deprecated.Enum:            &meta.StringType{},
	deprecated.Json:            &meta.StringType{},
	deprecated.Map:             &meta.MapType{},
	deprecated.MapKeyValue:     &meta.MapType{},
	deprecated.List:            &meta.ListType{},
	deprecated.Date:            &meta.DateType{},
	deprecated.TimeMillis:      &meta.TimeType{Unit: meta.TimeUnit{Value: &meta.MilliSeconds{}}},
	deprecated.TimeMicros:      &meta.TimeType{Unit: meta.TimeUnit{Value: &meta.MicroSeconds{}}},
	deprecated.TimestampMillis: &meta.TimestampType{IsAdjustedToUTC: true, Unit: meta.TimeUnit{Value: &meta.MilliSeconds{}}},
	deprecated.TimestampMicros: &meta.TimestampType{IsAdjustedToUTC: true, Unit: meta.TimeUnit{Value: &meta.MicroSeconds{}}},
	deprecated.Int8:            &meta.IntType{BitWidth: 8, IsSigned: true},
	deprecated.Int16:           &meta.IntType{BitWidth: 16, IsSigned: true},
	deprecated.Uint8:           &meta.IntType{BitWidth: 8},
	deprecated.Uint16:          &meta.IntType{BitWidth: 16},
	deprecated.Uint32:          &meta.IntType{BitWidth: 32},
	deprecated.Uint64:          &meta.IntType{BitWidth: 64},
}

func logicalType(e *meta.SchemaElement) meta.LogicalTypeValue {
	switch {
	case e.LogicalType.Value != nil || !e.ConvertedType.Valid:
		return e.LogicalType.Value
	case e.ConvertedType.V == deprecated.Decimal:
		return &meta.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	}
	return convertedTypes[e.ConvertedType.V]
}

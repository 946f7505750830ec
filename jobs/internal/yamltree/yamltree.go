// Package yamltree reads YAML as a tree of text with line numbers. Values stay as they were typed,
// so that a column named 007 or no is not taken for a number or a boolean.
package yamltree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// Node is a value, a list of Items, a mapping of Fields, or nothing.
type Node struct {
	Place  pipeline.Place
	Value  string
	Items  []Node
	Fields []Field

	isValue bool
}

// Field is one key of a mapping.
type Field struct {
	Key string
	Node
}

// While YAML is parsed, ${NAME} is spelled with these private characters, since its braces would
// end a {mapping}. Its value goes in afterwards, and so stays text.
const opening, closing = "\ue000", "\ue001"

// Parse reads one YAML document.
func Parse(name string, in io.Reader) (Node, error) {
	text, err := io.ReadAll(transform.NewReader(in, unicode.BOMOverride(encoding.UTF8Validator)))
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		return Node{}, fault.Usage.Errorf("%s is not UTF-8 text; save it as that", name)
	} else if err != nil {
		return Node{}, err
	}
	text = regexp.MustCompile(`\$\{(\w+)\}`).ReplaceAll(text, []byte(opening+"${1}"+closing))
	root := Node{Place: pipeline.Place{File: name, Line: 1}}
	file, err := parser.ParseBytes(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		root.Place.Line = int64(syntax.GetToken().Position.Line)
		return root, root.Errorf("this is not valid YAML: %s; indent with spaces, and put a value with * or : in quotes", syntax.GetMessage())
	} else if err != nil {
		return root, root.Errorf("this is not valid YAML: %w", err)
	}
	documents := slices.DeleteFunc(file.Docs, func(document *ast.DocumentNode) bool { return document.Body == nil })
	switch len(documents) {
	case 0:
		return root, nil
	case 1:
		return convert(name, documents[0].Body)
	}
	return root, root.Errorf("the file has %d YAML documents; give each job a file of its own", len(documents))
}

func convert(name string, from ast.Node) (Node, error) {
	node := Node{Place: pipeline.Place{File: name, Line: int64(from.GetToken().Position.Line)}}
	switch n := from.(type) {
	case *ast.NullNode:
	case *ast.MappingNode:
		for _, pair := range n.Values {
			value, err := convert(name, pair.Value)
			if err != nil {
				return node, err
			}
			value.Place.Line = int64(pair.Key.GetToken().Position.Line)
			node.Fields = append(node.Fields, Field{pair.Key.GetToken().Value, value})
		}
	case *ast.SequenceNode:
		node.Items = []Node{}
		for _, item := range n.Values {
			value, err := convert(name, item)
			if err != nil {
				return node, err
			}
			node.Items = append(node.Items, value)
		}
	case *ast.LiteralNode:
		node.Value, node.isValue = strings.TrimSpace(n.Value.Value), true
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		node.Value, node.isValue = n.GetToken().Value, true
	default:
		return node, node.Errorf("a job file has no YAML anchors, aliases or tags; put a value that begins with *, & or ! in quotes")
	}
	return node, nil
}

// IsValue reports whether the node is a single value.
func (n Node) IsValue() bool { return n.isValue }

// Texts returns the field's value, or its list of values, with environment variables filled in.
func (f Field) Texts() ([]string, error) {
	items := f.Items
	if items == nil {
		items = []Node{f.Node}
	}
	texts := make([]string, len(items))
	for i, item := range items {
		if !item.isValue {
			return nil, item.Errorf("%s needs a value, or a list of them", f.Key)
		}
		rest := item.Value
		for strings.Contains(rest, opening) {
			var before, name string
			before, rest, _ = strings.Cut(rest, opening)
			name, rest, _ = strings.Cut(rest, closing)
			value, set := os.LookupEnv(name)
			if !set {
				return nil, item.Errorf("%s uses ${%s}, which is not set; set that environment variable", f.Key, name)
			}
			texts[i] += before + value
		}
		texts[i] += rest
	}
	return texts, nil
}

// Errorf returns a fault.Usage that says where the node is.
func (n Node) Errorf(format string, args ...any) error {
	return fault.Usage.Errorf("%s: %w", n.Place, fmt.Errorf(format, args...))
}

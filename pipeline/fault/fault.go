// Package fault sorts errors by who has to act on them. The command line turns a Kind into an
// exit code; a library caller asks with KindOf.
package fault

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// Kind says what sort of thing went wrong.
type Kind int

const (
	// Bug is any error that nothing has classified.
	Bug Kind = iota
	// Usage is a wrong flag, option or job file.
	Usage
	// Data is bad input, or input past a limit.
	Data
	// NotFound is an input that does not exist.
	NotFound
	// IO is a read or write that failed.
	IO
	// Locked is an output that another run is writing.
	Locked
	// Gate is a required metric that was not met.
	Gate
)

type classified struct {
	error
	kind Kind
}

func (c classified) Unwrap() error { return c.error }

// Errorf formats an error of this kind, as fmt.Errorf does. The message should be one line that
// says where the fault is and what to do about it.
func (k Kind) Errorf(format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), k}
}

// KindOf returns the outermost kind in err's chain.
func KindOf(err error) Kind {
	c, _ := errors.AsType[classified](err)
	return c.kind
}

// Recovered returns the error for a panic's value: the value itself if it has a kind, and else a
// Bug with the stack. Call it from the deferred function.
func Recovered(value any) error {
	if err, ok := value.(error); ok && KindOf(err) != Bug {
		return err
	}
	return fmt.Errorf("panic: %v\n%s", value, debug.Stack())
}

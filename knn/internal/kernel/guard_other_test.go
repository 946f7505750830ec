//go:build !unix

package kernel

import "testing"

func guarded[T any](_ *testing.T, values []T) []T { return values }

//go:build !amd64

package linear

var multiply = multiplyPortable

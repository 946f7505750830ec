//go:build !linux

package tableio

func enlargePipe(any) {}

//go:build !amd64

package pack

func scatterLines[D float]([]D, int, [][]D, int, int) (taken int, finite bool) { return 0, true }

//go:build ignore

// Pause holds a pod's namespaces open, in place of the sandbox image that a registry would supply.
package main

import "time"

func main() { time.Sleep(24 * time.Hour) }

// Command knnpipe scores tables by exact k-nearest neighbours.
package main

import (
	"os"

	"github.com/knnpipe/knnpipe/jobs/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }

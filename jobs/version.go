package jobs

import (
	"cmp"
	"runtime/debug"
)

const module = "github.com/knnpipe/knnpipe"

// version is set by the linker in a release archive.
var version string

// Version returns knnpipe's version: a release's name, or else the one that Go gave the module.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "(devel)" {
				return cmp.Or(m.Version, "devel")
			}
		}
	}
	return cmp.Or(version, "devel")
}

package tableio

import (
	"os"

	"golang.org/x/sys/unix"
)

// enlargePipe raises a pipe's buffer from 64 KiB to the usual maximum, so that the commands at its
// ends take turns less often. Anything else is left as it is.
func enlargePipe(end any) {
	file, ok := end.(*os.File)
	if !ok {
		return
	}
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) }) // only speed is at stake
	}
}

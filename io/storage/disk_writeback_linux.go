package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback has the disk begin on some bytes of a file and does not wait, so that little is
// left for the final sync. That sync still reports any failure.
func startWriteback(file *os.File, from, size int64) {
	_ = unix.SyncFileRange(int(file.Fd()), from, size, unix.SYNC_FILE_RANGE_WRITE)
}

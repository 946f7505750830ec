//go:build unix

package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/google/shlex"
	"golang.org/x/sys/unix"
)

const (
	// separators are what may stand between the folders of a local path.
	separators = "/"

	errNotFolder = unix.ENOTDIR
)

// IsClosedPipe reports whether a write failed because nobody reads its pipe any more.
func IsClosedPipe(err error) bool { return errors.Is(err, unix.EPIPE) }

func isMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNotFolder) }

// foldCase gives one spelling to the names that the system takes for the same.
func foldCase(name string) string { return name }

func openInput(path string) (*os.File, error) { return os.Open(path) }

// openFolder refuses anything else, since opening a pipe would block.
func openFolder(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
}

// openLocked opens a file, or makes a new one, under a lock that ends when it is closed.
func openLocked(path string, create bool, mode fs.FileMode) (*os.File, error) {
	flag := os.O_RDWR | unix.O_NOFOLLOW
	if create {
		flag |= os.O_CREATE | os.O_EXCL
	}
	file, err := os.OpenFile(path, flag, mode)
	if errors.Is(err, fs.ErrPermission) && !create {
		// It is another user's. Only NFS needs write access for a lock.
		file, err = os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW, 0)
	}
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return nil, errLocked
		}
		return nil, err
	}
	return file, nil
}

// checkReplaceable has nothing to check, since a file that is open can be replaced all the same.
func checkReplaceable(string) error { return nil }

func rename(from, to string) error { return os.Rename(from, to) }

func removeFile(path string) error { return unix.Unlink(path) }

func writeEmpty(path string) error { return os.WriteFile(path, nil, 0o666) }

// changeStamp includes the time of the inode's last change, which cp -p and rsync cannot set back.
func changeStamp(path string) (string, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	return fmt.Sprint(stat.Ino, stat.Ctim), err
}

func splitCommand(command string) ([]string, error) { return shlex.Split(command) }

// openDescriptor opens the file that a path such as /dev/stdout stands for.
func openDescriptor(fd int, path string) (*os.File, error) {
	duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(duplicate), path), nil
}

package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	// separators are what may stand between the folders of a local path.
	separators = `/\`

	// Go's ENOTDIR will not do, since it is also the error for a folder that is missing.
	errNotFolder = windows.ERROR_DIRECTORY

	shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE

	// patience is how long to wait for a file that is in use. Virus scanners and indexers open new files for a moment.
	patience = time.Second
)

// IsClosedPipe reports whether a write failed because nobody reads its pipe any more.
func IsClosedPipe(err error) bool {
	return errors.Is(err, windows.ERROR_NO_DATA) || errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_PIPE_NOT_CONNECTED)
}

// isMissing includes a name that no file can have, such as one with a wildcard.
func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNotFolder) || errors.Is(err, windows.ERROR_INVALID_NAME)
}

// foldCase gives one spelling to the names that the system takes for the same.
func foldCase(name string) string { return strings.ToLower(name) }

// createFile is for the ways of sharing a file that os.OpenFile does not offer.
func createFile(path string, access, share, disposition, flags uint32) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, access, share, nil, disposition, windows.FILE_ATTRIBUTE_NORMAL|flags, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), path), nil
}

// openInput lets other runs replace the file while it is being read, which os.Open would forbid.
func openInput(path string) (*os.File, error) {
	return createFile(path, windows.GENERIC_READ, shareAll, windows.OPEN_EXISTING, 0)
}

// openFolder does not fail, as os.Open would, while another run tries whether the folder is empty enough to remove.
func openFolder(path string) (folder *os.File, err error) {
	err = patiently(func() error {
		folder, err = createFile(path, windows.GENERIC_READ, shareAll, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS)
		return err
	})
	return folder, err
}

// openLocked opens a file, or makes a new one, under a lock that ends when it is closed. The lock is
// that nobody else may open it for writing. It can still be renamed and removed.
func openLocked(path string, create bool, _ fs.FileMode) (*os.File, error) {
	disposition := uint32(windows.OPEN_EXISTING)
	if create {
		disposition = windows.CREATE_NEW
	}
	file, err := createFile(path, windows.GENERIC_READ|windows.GENERIC_WRITE, shareAll&^windows.FILE_SHARE_WRITE, disposition, windows.FILE_FLAG_OPEN_REPARSE_POINT)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return nil, errLocked
	}
	return file, err
}

// patiently repeats an operation while its file is in use. A file that is being removed denies access.
func patiently(operation func() error) error {
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		err := operation()
		switch inUse := errors.Is(err, windows.ERROR_SHARING_VIOLATION); {
		case (inUse || errors.Is(err, windows.ERROR_ACCESS_DENIED)) && time.Since(start) < patience:
		case inUse:
			return errInUse
		default:
			return err
		}
	}
}

// checkReplaceable fails if a file is read-only, or open in a program that does not let it be replaced, as most do not.
func checkReplaceable(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return windows.ERROR_FILE_READ_ONLY
	}
	return patiently(func() error {
		file, err := createFile(path, windows.DELETE, shareAll, windows.OPEN_EXISTING, windows.FILE_FLAG_OPEN_REPARSE_POINT)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		return file.Close()
	})
}

// rename moves a file within its folder. os.Rename works on every file system, but never replaces a
// file that is open. A Root asks for POSIX semantics, which do so on NTFS.
func rename(from, to string) error {
	return patiently(func() error {
		if err := os.Rename(from, to); !errors.Is(err, windows.ERROR_ACCESS_DENIED) {
			return err
		}
		folder, err := os.OpenRoot(folderOf(to))
		if err != nil {
			return err
		}
		defer folder.Close()
		return folder.Rename(filepath.Base(from), filepath.Base(to))
	})
}

func removeFile(path string) error { return patiently(func() error { return os.Remove(path) }) }

func writeEmpty(path string) error {
	return patiently(func() error { return os.WriteFile(path, nil, 0o666) })
}

// changeStamp includes the time of the last change to the file's record, which setting its other times moves on.
func changeStamp(path string) (string, error) {
	file, err := openInput(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var (
		identity windows.ByHandleFileInformation
		times    struct{ created, accessed, written, changed, attributes int64 } // FILE_BASIC_INFO
	)
	handle := windows.Handle(file.Fd())
	if err := windows.GetFileInformationByHandle(handle, &identity); err != nil {
		return "", err
	}
	err = windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&times)), uint32(unsafe.Sizeof(times)))
	return fmt.Sprint(identity.FileIndexHigh, identity.FileIndexLow, times.changed), err
}

// splitCommand keeps the backslashes of a path.
func splitCommand(command string) ([]string, error) { return windows.DecomposeCommandLine(command) }

// openDescriptor opens the standard stream that a path such as /dev/stdout stands for.
func openDescriptor(fd int, path string) (*os.File, error) {
	streams := []*os.File{os.Stdin, os.Stdout, os.Stderr}
	if fd < 0 || fd >= len(streams) {
		return nil, windows.ERROR_INVALID_HANDLE
	}
	var duplicate windows.Handle
	self := windows.CurrentProcess()
	if err := windows.DuplicateHandle(self, windows.Handle(streams[fd].Fd()), self, &duplicate, 0, false, windows.DUPLICATE_SAME_ACCESS); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(duplicate), path), nil
}

package storage

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// An output has one staging file beside it, with a fixed name, and whoever holds that file's lock
// has the output. So the lock dies with its process, and the next run takes over what is left.

const stagingSuffix = ".knnpipe-tmp"

var (
	errLocked = errors.New("locked")
	errInUse  = errors.New("in use")
)

func isStaging(name string) bool {
	return strings.HasPrefix(name, ".") && strings.HasSuffix(name, stagingSuffix)
}

// stagingPath hides the output's extension too, from globs such as *.parquet*.
func stagingPath(output string) string {
	folder, name := filepath.Split(output)
	sum := sha256.Sum256([]byte(foldCase(name)))
	return fmt.Sprintf("%s.%x%s", folder, sum[:8], stagingSuffix)
}

// folderOf is filepath.Dir without the cleaning, which misreads ".." after a link.
func folderOf(path string) string {
	folder, _ := filepath.Split(strings.TrimRight(path, separators))
	if folder == "" {
		return "."
	}
	return folder
}

// staging is a locked staging file.
type staging struct {
	*os.File
	madeFolders []string // outermost first
	renamed     bool
}

// acquire makes and locks an empty staging file, and the folders above it.
func acquire(path string, mode fs.FileMode) (*staging, error) {
	// A sweep holds a lock for an instant, and a failing run removes the folders that it made. Windows
	// denies access to a file while it is being removed.
	const tries, pause = 10, 5 * time.Millisecond
	s := &staging{}
	var err error
	for range tries {
		if err = s.makeFolder(folderOf(path)); err == nil {
			s.File, err = lockFile(path, true, mode)
		}
		switch {
		case err == nil:
			return s, nil
		case errors.Is(err, fs.ErrExist):
			if err = removeAbandoned(path); err == nil {
				err = errLocked
				continue
			}
		}
		if !errors.Is(err, errLocked) && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			break
		}
		time.Sleep(pause)
	}
	s.removeFolders()
	return nil, err
}

func lockFile(path string, create bool, mode fs.FileMode) (*os.File, error) {
	file, err := openLocked(path, create, mode)
	if err == nil && !stillAt(path, file) {
		file.Close()
		return nil, errLocked
	}
	return file, err
}

// stillAt is false if the previous holder renamed or removed the file before letting go of it.
func stillAt(path string, file *os.File) bool {
	opened, openedErr := file.Stat()
	named, namedErr := os.Lstat(path)
	return openedErr == nil && namedErr == nil && os.SameFile(opened, named)
}

func removeAbandoned(path string) error {
	file, err := lockFile(path, false, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return os.Remove(path)
}

// sweep removes the staging files of dead runs that have lain in a folder for at least this long.
func sweep(folder string, age time.Duration) {
	names, _ := readNames(folder)
	for _, name := range names {
		if _, ofShard := parseRunFile(name); ofShard || !isStaging(name) {
			continue
		}
		path := Join(folder, name)
		if info, err := os.Lstat(path); err == nil && (age == 0 || time.Since(info.ModTime()) > age) {
			_ = removeAbandoned(path) // It is in use, or not ours to remove.
		}
	}
}

func readNames(folder string) ([]string, error) {
	dir, err := openFolder(folder)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

// makeFolder is os.MkdirAll that remembers what it made.
func (s *staging) makeFolder(path string) error {
	switch info, err := os.Stat(folderName(path)); {
	case err == nil && !info.IsDir():
		return errNotFolder
	case !errors.Is(err, fs.ErrNotExist) || folderOf(path) == path:
		return err
	}
	if err := s.makeFolder(folderOf(path)); err != nil {
		return err
	}
	err := os.Mkdir(path, 0o777)
	if err == nil {
		s.madeFolders = append(s.madeFolders, path)
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// removeFolders removes those of the folders made that are still empty.
func (s *staging) removeFolders() {
	for i := len(s.madeFolders) - 1; i >= 0; i-- {
		_ = syscall.Rmdir(s.madeFolders[i])
	}
}

// publish gives the file its name. On Windows, many programs cannot open it until it is closed.
func (s *staging) publish(name string) error {
	if err := rename(s.Name(), name); err != nil {
		return err
	}
	s.renamed = true
	s.Close()
	return nil
}

func (s *staging) release() {
	if s.renamed {
		return
	}
	os.Remove(s.Name())
	s.Close()
	s.removeFolders()
}

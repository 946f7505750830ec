package storage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// abandonedAfter spares other outputs' fresh staging files, in case their locks are held on
// another machine and the file system does not say so.
const abandonedAfter = time.Hour

func writeError(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errLocked):
		return fault.Locked.Errorf("%s is being written by another run; try again when it has finished", path)
	case errors.Is(err, errInUse):
		return fault.Locked.Errorf("%s is open in another program; close it there and try again", path)
	case errors.Is(err, errNotFolder):
		return fault.Usage.Errorf("cannot write %s: a file stands where a folder is needed; choose another output", path)
	}
	return fault.IO.Errorf("cannot write %s: %w", path, cause(err))
}

func (disk) draft(ctx context.Context, location string, when condition) (draft, error) {
	old, err := os.Stat(location)
	_, isDescriptor := descriptor(location)
	switch {
	case err == nil && old.IsDir():
		return nil, fault.Usage.Errorf("%s is a folder, but this output is one file; give it a file name", location)
	case isDescriptor || err == nil && !old.Mode().IsRegular() && when == ifUnchanged:
		return newPassThrough(ctx, location)
	case err != nil && !isMissing(err):
		return nil, writeError(location, err)
	}

	d := &diskDraft{location: location, target: location, old: old, alone: when != ifAbsent}
	if when == ifUnchanged {
		d.target = followLinks(location)
	}
	if err := checkReplaceable(d.target); err != nil {
		return nil, writeError(location, err)
	}
	if d.alone {
		sweep(folderOf(d.target), abandonedAfter)
	}
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm() | 0o600 // A private output is private from its first byte.
	}
	if d.staging, err = acquire(stagingPath(d.target), mode); err != nil {
		return nil, writeError(location, err)
	}
	return d, nil
}

// followLinks returns the path that a write to path would reach, which need not exist yet.
func followLinks(path string) string {
	const mostLinks = 40
	for range mostLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = Join(folderOf(path), target)
		}
		path = target
	}
	return path
}

type diskDraft struct {
	location, target string
	staging          *staging
	old              fs.FileInfo // of the file to be replaced, if any
	alone            bool        // false in a Folder, which sweeps and syncs once for all its files
	written, started int64       // bytes; those started are on their way to the disk
}

// writebackBytes is how much is handed to the disk at a time. It is whole pages, since a write to
// a page that is on its way may have to wait.
const writebackBytes = 1 << 20

func (d *diskDraft) Write(p []byte) (int, error) {
	n, err := d.staging.Write(p)
	d.written += int64(n)
	if size := (d.written - d.started) &^ (writebackBytes - 1); size > 0 {
		startWriteback(d.staging.File, d.started, size)
		d.started += size
	}
	return n, writeError(d.location, err)
}

func (d *diskDraft) flush(bool) error {
	if err := checkReplaceable(d.target); err != nil {
		return writeError(d.location, err)
	}
	if d.old != nil {
		_ = d.staging.Chmod(d.old.Mode().Perm()) // Some file systems have no modes.
	}
	return writeError(d.location, d.staging.Sync())
}

func (d *diskDraft) publish(context.Context) error {
	if err := d.staging.publish(d.target); err != nil {
		return writeError(d.location, err)
	}
	if d.alone {
		syncFolder(folderOf(d.target))
	}
	return nil
}

func (d *diskDraft) discard() { d.staging.release() }

// syncFolder makes changes of names survive a power cut, where the file system can.
func syncFolder(folder string) {
	if dir, err := openFolder(folder); err == nil {
		_ = dir.Sync()
		dir.Close()
	}
}

func (disk) lock(_ context.Context, folder string) (folderLock, error) {
	s, err := acquire(stagingPath(Join(folder, marker)), 0o666)
	if err != nil {
		return nil, writeError(folder, err)
	}
	return diskLock{s}, nil
}

type diskLock struct{ *staging }

func (diskLock) hold(context.Context) error { return nil }

func (disk) names(_ context.Context, folder string) ([]string, error) {
	names, err := readNames(folderName(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, writeError(folder, err)
}

func (disk) modified(_ context.Context, path string) (time.Time, error) {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}, readError(path, err)
	}
	return info.ModTime(), nil
}

func (disk) touch(_ context.Context, path string) error {
	return writeError(path, writeEmpty(path))
}

func (d disk) mark(ctx context.Context, folder string) error {
	path := Join(folder, marker)
	folder = folderOf(path)
	sweep(folder, 0)
	syncFolder(folder)
	defer syncFolder(folder)
	return d.touch(ctx, path)
}

func (disk) move(_ context.Context, from, to string) error {
	if err := rename(from, to); !isMissing(err) {
		return writeError(to, err)
	}
	return nil
}

func (disk) remove(_ context.Context, path string) error {
	if err := removeFile(path); !isMissing(err) {
		return writeError(path, err)
	}
	return nil
}

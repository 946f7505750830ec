package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// disk is the store of local paths.
type disk struct{}

// cause drops the system call and path, which may be a staging file's, from an error.
func cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

func readError(path string, err error) error {
	if isMissing(err) {
		return fault.NotFound.Errorf("%s: %w", path, cause(err))
	}
	return fault.IO.Errorf("cannot read %s: %w", path, cause(err))
}

func diskEntry(path, relative string, info fs.FileInfo) Entry {
	if !info.Mode().IsRegular() {
		return Entry{Location: path, Relative: relative, Size: -1}
	}
	return Entry{path, relative, info.Size(), strconv.FormatInt(info.ModTime().UnixNano(), 10)}
}

func (disk) find(ctx context.Context, location string) ([]Entry, error) {
	w := walk{root: location}
	info, err := os.Stat(location)
	// The question mark of a Windows volume such as \\?\C: is no wildcard.
	if volume := filepath.VolumeName(location); isMissing(err) && strings.ContainsAny(location[len(volume):], wildcards) {
		w.root, w.pattern = splitGlob(filepath.ToSlash(location[len(volume):]))
		w.root, w.pattern = location[:len(volume)+len(w.root)], foldAll(w.pattern)
		if info, err = os.Stat(folderName(w.root)); isMissing(err) || err == nil && !info.IsDir() {
			return nil, nil
		}
	}
	if err != nil {
		return nil, readError(location, err)
	}
	if !info.IsDir() {
		return []Entry{diskEntry(location, filepath.Base(location), info)}, nil
	}
	err = w.visit(ctx, nil, []fs.FileInfo{info})
	return w.found, err
}

func foldAll(names []string) []string {
	folded := make([]string, len(names))
	for i, name := range names {
		folded[i] = foldCase(name)
	}
	return folded
}

// walk collects the files below root that match. Unlike filepath.WalkDir it follows links, of
// which a Kubernetes volume is made.
type walk struct {
	root    string
	pattern pattern
	found   []Entry
}

func (w *walk) visit(ctx context.Context, at []string, ancestors []fs.FileInfo) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	folder := Join(w.root, strings.Join(at, "/"))
	children, err := readNames(folderName(folder))
	if err != nil {
		return readError(folder, err)
	}
	slices.Sort(children)
	for _, child := range children {
		elements := append(slices.Clip(at), child)
		wantFile, wantFolder := w.pattern.match(foldAll(elements))
		if !wantFile && !wantFolder {
			continue
		}
		path := Join(folder, child)
		info, err := os.Stat(path)
		switch {
		case err != nil && wantFile:
			return readError(path, err)
		case err != nil:
			continue
		case info.Mode().IsRegular() && wantFile:
			w.found = append(w.found, diskEntry(path, strings.Join(elements, "/"), info))
		case info.IsDir() && !slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
			if err := w.visit(ctx, elements, append(ancestors, info)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (disk) open(ctx context.Context, e Entry) (File, error) {
	info, err := os.Stat(e.Location)
	if err != nil {
		return nil, readError(e.Location, err)
	}
	var file *os.File
	if info.Mode().IsRegular() {
		file, err = openInput(e.Location)
	} else {
		file, err = openSpecial(ctx, e.Location, os.O_RDONLY)
	}
	if err != nil {
		return nil, readError(e.Location, err)
	}
	// The name may have been given to a new file since the first look.
	if info, err = file.Stat(); err != nil {
		file.Close()
		return nil, readError(e.Location, err)
	}
	return &diskFile{ctx, file, diskEntry(e.Location, "", info).Size, interruptOn(ctx, file)}, nil
}

type diskFile struct {
	ctx     context.Context
	file    *os.File
	size    int64
	unwatch func() bool
}

func (f *diskFile) Size() int64 { return f.size }

// Stat lets a reader notice that the file is being written to.
func (f *diskFile) Stat() (fs.FileInfo, error) { return f.file.Stat() }

func (f *diskFile) Close() error {
	f.unwatch()
	return f.file.Close()
}

func (f *diskFile) ReadAt(p []byte, offset int64) (int, error) {
	return f.outcome(f.file.ReadAt(p, offset))
}

func (f *diskFile) Stream() io.Reader {
	if f.size >= 0 {
		return io.NewSectionReader(f, 0, f.size)
	}
	return pipeReader{f}
}

type pipeReader struct{ *diskFile }

func (r pipeReader) Read(p []byte) (int, error) { return r.outcome(r.file.Read(p)) }

func (f *diskFile) outcome(n int, err error) (int, error) {
	switch {
	case f.ctx.Err() != nil:
		return 0, f.ctx.Err()
	case err == nil || errors.Is(err, io.EOF):
		return n, err
	}
	return n, readError(f.file.Name(), err)
}

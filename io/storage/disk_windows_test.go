package storage

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/windows"

	"github.com/knnpipe/knnpipe/pipeline/fault"
)

func TestWindowsPaths(t *testing.T) {
	p := onDisk(t)
	p.put("in/a.csv", "")
	p.put("in/day=1/B.CSV", "")
	t.Chdir(p.root)
	root := filepath.FromSlash(p.root)
	drive := filepath.VolumeName(root)
	for _, location := range []string{
		`in`, `.\in\`, `in\**\*.csv`, `IN\**\?.Csv`, root + `in`, root + `in\**`, root[len(drive):] + `in`, drive + `in\**`,
		drive + "/" + p.root[len(drive):] + "in", `\\?\` + root + `in`, `\\?\` + root + `in\**\*.csv`,
	} {
		entries, err := List(t.Context(), location)
		if err != nil || len(entries) != 2 || entries[1].Relative != "day=1/B.CSV" {
			t.Errorf("%s: got %v, %v", location, entries, err)
		}
	}
	check(t, start(t, root+`new\deep\f`, "absolute").Commit())
	check(t, start(t, drive+`g`, "relative").Commit())
	check(t, startFolder(t, `new\out\`, "folder").Commit())
	p.want(t, files{
		"in/a.csv": "", "in/day=1/B.CSV": "", "new/deep/f": "absolute", "g": "relative",
		"new/out/a": "folder", "new/out/b": "folder", "new/out/_SUCCESS": "",
	})
	_, err := Create(t.Context(), `other\`)
	wantFault(t, err, fault.Usage, "needs a file name")
	for _, unusable := range []string{`what?.csv`, `B:\no\such\drive.csv`} {
		_, err = Create(t.Context(), unusable)
		wantFault(t, err, fault.IO, "cannot write")
	}
}

func TestNamesThatDifferInCaseAreOneOutput(t *testing.T) {
	p := onDisk(t)
	start(t, p.root+"out.csv", "")
	_, err := Create(t.Context(), p.root+"OUT.csv")
	wantFault(t, err, fault.Locked, "another run")
}

// os.Open keeps others from replacing a file, as Excel and Python do.
func TestAFileThatIsOpenElsewhereKeepsItsFolderWhole(t *testing.T) {
	p := onDisk(t)
	check(t, startFolder(t, p.root+"out", "old").Commit())
	next := startFolder(t, p.root+"out", "new")
	held, err := os.Open(p.root + "out/b")
	check(t, err)
	defer held.Close()
	wantFault(t, next.Commit(), fault.Locked, "out/b is open in another program")
	p.want(t, files{"out/a": "old", "out/b": "old", "out/_SUCCESS": ""})

	time.AfterFunc(patience/10, func() { held.Close() })
	check(t, startFolder(t, p.root+"out", "new").Commit())
	p.want(t, files{"out/a": "new", "out/b": "new", "out/_SUCCESS": ""})
}

func TestAnInputDoesNotKeepOthersFromItsName(t *testing.T) {
	p := onDisk(t)
	p.put("f", "old")
	file := openOne(t, p.root+"f")
	check(t, os.Rename(p.root+"f", p.root+"g"))
	if got, err := io.ReadAll(file.Stream()); string(got) != "old" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAReadOnlyFileIsKept(t *testing.T) {
	p := onDisk(t)
	p.put("f", "old")
	check(t, os.Chmod(p.root+"f", 0o444))
	_, err := Create(t.Context(), p.root+"f")
	wantFault(t, err, fault.IO, "cannot write")
	p.want(t, files{"f": "old"})
}

func TestACommandKeepsItsBackslashes(t *testing.T) {
	want := []string{`C:\Program Files\keys.exe`, `C:\profiles\work`, "b c"}
	if got, err := splitCommand(`"C:\Program Files\keys.exe" C:\profiles\work "b c"`); !slices.Equal(got, want) {
		t.Errorf("got %s, %v", strings.Join(got, "|"), err)
	}
}

// A run that fails removes the folders that it made, if they are empty. To find that out, Windows opens them for deletion.
func TestAFolderIsListedWhileAnotherRunTriesToRemoveIt(t *testing.T) {
	p := onDisk(t)
	commitParts(t, p.root+"out", 2, "r", 0)
	held, err := createFile(p.root+"out", windows.DELETE, shareAll, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS)
	check(t, err)
	defer held.Close()
	commitParts(t, p.root+"out", 2, "r", 1)
	if entries, err := List(t.Context(), p.root+"out"); err != nil || len(entries) != 2 {
		t.Errorf("got %v, %v", entries, err)
	}
}

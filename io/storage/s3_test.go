package storage

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/knnpipe/knnpipe/pipeline/fault"
)

func TestMultipartUpload(t *testing.T) {
	m := newMockS3(t)
	body := noise(2*firstPartSize + 1)
	start(t, "s3://bucket/f", body).Abort()
	m.place().want(t, files{})
	file := start(t, "s3://bucket/f", body)
	if _, uploads := m.count(); uploads != 1 {
		t.Errorf("%d uploads are under way, want only the second", uploads)
	}
	if check(t, file.Commit()); m.files()["f"] != body {
		t.Error("the object differs from what was written")
	}
}

func TestSlowerOfTwoRunsLoses(t *testing.T) {
	m := newMockS3(t)
	for i, size := range []int{10, 10, firstPartSize + 1} {
		slower := start(t, "s3://bucket/f", noise(size))
		check(t, start(t, "s3://bucket/f", fmt.Sprint("faster ", i)).Commit())
		wantFault(t, slower.Commit(), fault.Locked, "changed by another run")
		m.place().want(t, files{"f": fmt.Sprint("faster ", i)})
	}
}

func TestLostReplyIsNotTakenForAnotherRun(t *testing.T) {
	m := newMockS3(t)
	for _, size := range []int{10, firstPartSize + 1} {
		var lost atomic.Bool
		m.on(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Header.Get("If-Match")+r.Header.Get("If-None-Match") == "" || lost.Swap(true) {
				return false
			}
			m.serve(httptest.NewRecorder(), r)
			refuse(w, http.StatusBadGateway, "InternalError", "")
			return true
		})
		if check(t, start(t, "s3://bucket/f", noise(size)).Commit()); !lost.Load() {
			t.Error("the write was not conditional")
		}
	}
}

func wantOneRun(t *testing.T, got files) {
	t.Helper()
	_, marked := got["out/_SUCCESS"]
	if a, b := got["out/a"], got["out/b"]; a != b && (marked || a != "" && b != "") || marked && a == "" {
		t.Errorf("torn or mixed: %v", got)
	}
}

func TestFolderSurvivesDeathAtEveryRequest(t *testing.T) {
	m := newMockS3(t)
	check(t, startFolder(t, "s3://bucket/out", "old").Commit())
	for fatal, died := 1, true; died; fatal++ {
		dying := startFolder(t, "s3://bucket/out", "dying")
		m.on(func(w http.ResponseWriter, _ *http.Request) bool {
			requests, _ := m.count()
			if requests >= fatal {
				refuse(w, http.StatusForbidden, "AccessDenied", "dead")
			}
			return requests >= fatal
		})
		died = dying.Commit() != nil
		m.on(nil)
		wantOneRun(t, m.files())
		check(t, startFolder(t, "s3://bucket/out", "old").Commit())
		m.place().want(t, files{"out/a": "old", "out/b": "old", "out/_SUCCESS": ""})
	}
}

func TestFolderMeetsAnotherRunAtEveryRequest(t *testing.T) {
	m := newMockS3(t)
	for meeting, met := 1, true; met; meeting++ {
		check(t, startFolder(t, "s3://bucket/out", "old").Commit())
		first, second := startFolder(t, "s3://bucket/out", "first"), startFolder(t, "s3://bucket/out", "second")
		secondErr := make(chan error, 1)
		m.on(func(http.ResponseWriter, *http.Request) bool {
			if requests, _ := m.count(); requests == meeting {
				m.on(nil)
				secondErr <- second.Commit()
			}
			return false
		})
		check(t, first.Commit())
		m.on(nil)
		if met = len(secondErr) > 0; met && meeting > 1 {
			wantFault(t, <-secondErr, fault.Locked, "another run")
		}
		m.place().want(t, files{"out/a": "first", "out/b": "first", "out/_SUCCESS": ""})
	}
}

func TestStalledFolderYieldsToALaterRun(t *testing.T) {
	m := newMockS3(t)
	for _, stalledAt := range []string{"/bucket/out/a", "/bucket/out/b", "/bucket/out/_SUCCESS"} {
		stalled, resume, result := make(chan struct{}), make(chan struct{}), make(chan error)
		first := startFolder(t, "s3://bucket/out", "first")
		m.on(func(_ http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodPut && r.URL.Path == stalledAt {
				m.on(nil)
				close(stalled)
				<-resume
			}
			return false
		})
		go func() { result <- first.Commit() }()
		<-stalled
		err := startFolder(t, "s3://bucket/out", "second").Commit()
		close(resume)
		if stalledErr := <-result; stalledAt != "/bucket/out/_SUCCESS" {
			wantFault(t, stalledErr, fault.Locked, "another run")
		}
		check(t, err)
		m.place().want(t, files{"out/a": "second", "out/b": "second", "out/_SUCCESS": ""})
	}
}

func TestReadIsPinnedToTheListedVersion(t *testing.T) {
	m := newMockS3(t)
	m.put("f", "old")
	file := openOne(t, "s3://bucket/f")
	m.put("f", "new")
	_, err := io.ReadAll(file.Stream())
	wantFault(t, err, fault.IO, "was replaced while")
}

func TestBrokenResponseIsResumed(t *testing.T) {
	m := newMockS3(t)
	m.put("f", noise(50_000))
	file := openOne(t, "s3://bucket/f")
	breakAfter := func(size int) {
		m.on(func(w http.ResponseWriter, r *http.Request) bool {
			whole := httptest.NewRecorder()
			m.serve(whole, r)
			for _, name := range []string{"Content-Length", "ETag", "Last-Modified"} {
				w.Header().Set(name, whole.Header().Get(name))
			}
			w.WriteHeader(whole.Code)
			_, _ = w.Write(whole.Body.Next(size))
			return true
		})
	}
	breakAfter(1000)
	if got, err := io.ReadAll(file.Stream()); string(got) != noise(50_000) || err != nil {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	breakAfter(0)
	_, err := io.ReadAll(file.Stream())
	wantFault(t, err, fault.IO, "cannot read s3://bucket/f")
}

func TestRetriesAreBoundedAndErrorsHoldNoSecret(t *testing.T) {
	m := newMockS3(t)
	m.on(func(w http.ResponseWriter, _ *http.Request) bool {
		refuse(w, http.StatusServiceUnavailable, "SlowDown", "token "+testToken+"\nsecret "+testSecret)
		return true
	})
	_, err := List(t.Context(), "s3://bucket/in/")
	wantFault(t, err, fault.IO, "cannot read s3://bucket/in/: token *** secret ***")
	if requests, _ := m.count(); requests != s3Tries {
		t.Errorf("%d requests", requests)
	}

	_, inLocation := List(t.Context(), "s3://TESTKEY:"+testSecret+"@bucket/f")
	t.Setenv("AWS_ENDPOINT_URL_S3", strings.Replace(m.url, "//", "//TESTKEY:K7MDENG@", 1))
	_, inEndpoint := List(t.Context(), "s3://bucket/f")
	for _, err := range []error{inLocation, inEndpoint} {
		if wantFault(t, err, fault.Usage, "AWS_"); strings.Contains(fmt.Sprint(err), "K7MDENG") {
			t.Errorf("a secret in: %v", err)
		}
	}
}

func TestLookingUpTheRegionIsRetried(t *testing.T) {
	m := newMockS3(t)
	t.Setenv("AWS_REGION", "")
	m.put("f", "")
	m.on(func(w http.ResponseWriter, r *http.Request) bool {
		if requests, _ := m.count(); requests < s3Tries {
			refuse(w, http.StatusServiceUnavailable, "SlowDown", "")
		} else if r.URL.Query().Has("location") {
			fmt.Fprint(w, "<LocationConstraint>eu-west-1</LocationConstraint>")
		} else {
			return !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/")
		}
		return true
	})
	openOne(t, "s3://bucket/f")
}

func TestMissingBucketIsFoundBeforeTheWork(t *testing.T) {
	newMockS3(t)
	_, err := List(t.Context(), "s3://absent/f")
	wantFault(t, err, fault.NotFound, "bucket does not exist")
	_, err = Create(t.Context(), "s3://absent/f")
	wantFault(t, err, fault.IO, "bucket")
	_, err = CreateFolder(t.Context(), "s3://absent/out")
	wantFault(t, err, fault.IO, "cannot write s3://absent/out: there is no bucket absent")
	_, err = CreatePart(t.Context(), "s3://absent/out", Part{0, 1, "a", "csv"})
	wantFault(t, err, fault.IO, "bucket")
}

func TestSourcesOfCredentials(t *testing.T) {
	roles := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/role") {
			fmt.Fprint(w, `{"Code":"Success","AccessKeyId":"ROLE","SecretAccessKey":"s","Expiration":"2100-01-01T00:00:00Z"}`)
		} else {
			fmt.Fprint(w, "role")
		}
	}))
	defer roles.Close()
	home := onDisk(t)
	home.put("credentials", "[work]\naws_access_key_id=PROFILE\naws_secret_access_key=s\n")
	for name, c := range map[string]struct {
		variables map[string]string
		want      string
	}{
		"variables":         {map[string]string{"AWS_ACCESS_KEY_ID": "KEY", "AWS_SECRET_ACCESS_KEY": "s", "AWS_PROFILE": "work"}, "Credential=KEY/"},
		"half of the keys":  {map[string]string{"AWS_ACCESS_KEY_ID": "KEY"}, "set both"},
		"profile":           {map[string]string{"AWS_PROFILE": "work"}, "Credential=PROFILE/"},
		"mistyped profile":  {map[string]string{"AWS_PROFILE": "wrok"}, `profile "wrok" gives no credentials`},
		"container":         {map[string]string{"AWS_CONTAINER_CREDENTIALS_FULL_URI": roles.URL + "/role"}, "Credential=ROLE/"},
		"instance":          {map[string]string{"AWS_EC2_METADATA_DISABLED": "false"}, "Credential=ROLE/"},
		"instance disabled": {nil, "signed by []"},
	} {
		t.Run(name, func(t *testing.T) {
			var signature atomic.Value
			newMockS3(t).on(func(_ http.ResponseWriter, r *http.Request) bool {
				signature.Store("signed by [" + r.Header.Get("Authorization") + "]")
				return false
			})
			t.Setenv("AWS_ACCESS_KEY_ID", "")
			t.Setenv("AWS_SECRET_ACCESS_KEY", "")
			t.Setenv("AWS_SHARED_CREDENTIALS_FILE", home.root+"credentials")
			t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", roles.URL)
			for name, value := range c.variables {
				t.Setenv(name, value)
			}
			_, err := List(t.Context(), "s3://bucket/")
			if got := fmt.Sprint(signature.Load(), err); !strings.Contains(got, c.want) {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

package storage

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/knnpipe/knnpipe/pipeline/fault"
)

const (
	// firstPartSize doubles every partsPerSize parts, so that small outputs take little memory and
	// S3's 10,000 parts still hold its 5 TiB.
	firstPartSize = 8 << 20
	partsPerSize  = 1000
	partsInFlight = 2
	// writerKey is metadata by which a run recognises its own object.
	writerKey = "Knnpipe-Write"
)

// s3Draft is sent in one request when it is published or, once it outgrows a part, as a multipart
// upload. Neither shows before the last request, and neither needs a disk.
type s3Draft struct {
	ctx      context.Context
	store    s3
	location string
	output   string // what messages call it
	writer   string
	when     condition
	oldETag  string

	buffer    []byte
	uploadID  string
	parts     []*minio.CompletePart
	uploads   *errgroup.Group
	uploadCtx context.Context
	cancel    context.CancelFunc
}

func (s s3) draft(ctx context.Context, location string, when condition) (draft, error) {
	return s.newDraft(ctx, location, location, when)
}

func (s s3) newDraft(ctx context.Context, location, output string, when condition) (*s3Draft, error) {
	bucket, key := splitS3(location)
	if key == "" {
		return nil, fault.Usage.Errorf("%s is a bucket, but this output is one file; give it a file name", location)
	}
	d := &s3Draft{ctx: ctx, store: s, location: location, output: output, writer: rand.Text(), when: when}
	if when != ifUnchanged {
		return d, nil
	}
	old, err := s.stat(ctx, location)
	if statusOf(err) != http.StatusNotFound {
		d.oldETag = old.ETag
		return d, s3Error(ctx, "write", output, err)
	}
	if exists, err := s.client.BucketExists(ctx, bucket); err == nil && !exists {
		return nil, fault.IO.Errorf("cannot write %s: there is no bucket %s", output, bucket)
	}
	d.when = ifAbsent
	return d, nil
}

func (d *s3Draft) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		room := firstPartSize<<(len(d.parts)/partsPerSize) - len(d.buffer)
		if room == 0 {
			if err := d.sendPart(); err != nil {
				return 0, s3Error(d.ctx, "write", d.output, err)
			}
			d.buffer = make([]byte, 0, firstPartSize)
			continue
		}
		n := min(room, len(rest))
		d.buffer, rest = append(d.buffer, rest[:n]...), rest[n:]
	}
	return len(p), nil
}

func (d *s3Draft) metadata() minio.PutObjectOptions {
	return minio.PutObjectOptions{UserMetadata: map[string]string{writerKey: d.writer}}
}

// checksum lets the server refuse a body that was damaged on its way.
func checksum(body []byte) string {
	sum := md5.Sum(body)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// sendPart hands the buffer to an upload in the background.
func (d *s3Draft) sendPart() (err error) {
	bucket, key := splitS3(d.location)
	if d.uploadID == "" {
		if d.uploadID, err = d.store.client.NewMultipartUpload(d.ctx, bucket, key, d.metadata()); err != nil {
			return err
		}
		d.uploadCtx, d.cancel = context.WithCancel(d.ctx)
		d.uploads, d.uploadCtx = errgroup.WithContext(d.uploadCtx)
		d.uploads.SetLimit(partsInFlight)
	}
	if d.uploadCtx.Err() != nil {
		return context.Cause(d.uploadCtx)
	}
	body, part := d.buffer, &minio.CompletePart{PartNumber: len(d.parts) + 1}
	d.buffer, d.parts = nil, append(d.parts, part)
	d.uploads.Go(func() error {
		sent, err := d.store.client.PutObjectPart(d.uploadCtx, bucket, key, d.uploadID, part.PartNumber, bytes.NewReader(body), int64(len(body)),
			minio.PutObjectPartOptions{Md5Base64: checksum(body), DisableContentSha256: true})
		part.ETag = sent.ETag
		return err
	})
	return nil
}

func (d *s3Draft) flush() error {
	if d.uploadID == "" {
		return nil
	}
	err := d.sendPart()
	if err == nil {
		err = d.uploads.Wait()
	}
	return s3Error(d.ctx, "write", d.output, err)
}

func (d *s3Draft) publish() error {
	ctx, cancel := withGrace(d.ctx)
	defer cancel()
	err := d.finish(ctx)
	if err != nil {
		// If a reply was lost, the second try has failed because the first did not.
		if ours, _ := d.isPublished(ctx); ours {
			err = nil
		}
	}
	switch status := statusOf(err); {
	case err == nil:
		d.uploadID = ""
	case status == http.StatusPreconditionFailed || status == http.StatusConflict || minio.ToErrorResponse(err).Code == minio.NoSuchKey:
		return fault.Locked.Errorf("%s was changed by another run while this one worked, and is left as that run wrote it; try again", d.location)
	}
	return s3Error(ctx, "write", d.output, err)
}

func (d *s3Draft) finish(ctx context.Context) (err error) {
	var options minio.PutObjectOptions
	if d.uploadID == "" {
		options = d.metadata()
		options.DisableContentSha256 = true
	}
	switch d.when {
	case ifAbsent:
		options.SetMatchETagExcept("*")
	case ifUnchanged:
		options.SetMatchETag(d.oldETag)
	}
	bucket, key := splitS3(d.location)
	if d.uploadID == "" {
		_, err = d.store.client.PutObject(ctx, bucket, key, bytes.NewReader(d.buffer), int64(len(d.buffer)), checksum(d.buffer), "", options)
		return err
	}
	parts := make([]minio.CompletePart, len(d.parts))
	for i, part := range d.parts {
		parts[i] = *part
	}
	_, err = d.store.client.CompleteMultipartUpload(ctx, bucket, key, d.uploadID, parts, options)
	return err
}

// isPublished reports whether the object that stands at the location is this draft.
func (d *s3Draft) isPublished(ctx context.Context) (bool, error) {
	object, err := d.store.stat(ctx, d.location)
	if statusOf(err) == http.StatusNotFound {
		return false, nil
	}
	return object.UserMetadata[writerKey] == d.writer, err
}

func (d *s3Draft) discard() {
	d.buffer = nil
	if d.uploads == nil {
		return
	}
	d.cancel()
	_ = d.uploads.Wait()
	if d.uploadID != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(d.ctx), grace)
		defer cancel()
		bucket, key := splitS3(d.location)
		_ = d.store.client.AbortMultipartUpload(ctx, bucket, key, d.uploadID) // No reader sees what stays.
	}
}

func (s s3) names(ctx context.Context, folder string) ([]string, error) {
	var names []string
	err := s.each(ctx, Join(folder, ""), "", false, func(name string, _ minio.ObjectInfo) {
		names = append(names, strings.TrimSuffix(name, "/"))
	})
	return names, s3Error(ctx, "write", folder, err)
}

func (s s3) mark(ctx context.Context, folder string) error {
	d, err := s.newDraft(ctx, Join(folder, marker), folder, always)
	if err != nil {
		return err
	}
	return s3Error(ctx, "write", d.output, d.finish(ctx))
}

func (s s3) remove(ctx context.Context, folder string, names ...string) error {
	for _, name := range names {
		location := Join(folder, name)
		bucket, key := splitS3(location)
		if err := s.client.RemoveObject(ctx, bucket, key, minio.RemoveObjectOptions{}); err != nil {
			return s3Error(ctx, "write", location, err)
		}
	}
	return nil
}

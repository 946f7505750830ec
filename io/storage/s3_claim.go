package storage

import (
	"context"
	"path"

	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// s3Claim is a hidden object that stands in a folder only while a run publishes there. It is written
// on condition that it is as the run found it at its start. So of two runs that publish at once one
// fails, while a claim left by a dead run is simply taken over. A run that was not dead but slow
// finds that out before its next step.
type s3Claim struct {
	object *s3Draft
	taken  bool
}

func (s s3) claim(ctx context.Context, folder string) (claim, error) {
	object, err := s.newDraft(ctx, stagingPath(Join(folder, marker)), folder, ifUnchanged)
	if err != nil {
		return nil, err
	}
	object.buffer = []byte(object.writer) // Other bytes make another ETag.
	return &s3Claim{object: object}, nil
}

func (c *s3Claim) hold(ctx context.Context) error {
	if !c.taken {
		err := c.object.publish()
		if c.taken = err == nil; fault.KindOf(err) != fault.Locked {
			return err
		}
	} else if ours, err := c.object.isPublished(ctx); ours || err != nil {
		return s3Error(ctx, "write", c.object.output, err)
	}
	return writeError(c.object.output, errLocked)
}

func (c *s3Claim) release() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.object.ctx), grace)
	defer cancel()
	if c.taken && c.hold(ctx) == nil {
		_ = c.object.store.remove(ctx, c.object.output, path.Base(c.object.location)) // Else the next run will.
	}
}

package function

import (
	"github.com/hopgate/hopgate/shared/port/blobs"
	"github.com/hopgate/hopgate/shared/port/blobs/s3blobs"
)

// Archive returns the deployment's audit archive, or nil if it has none.
func (i *Instance) Archive() blobs.Archive {
	if i.ArchiveBucket == "" {
		return nil
	}
	return s3blobs.NewArchive(i.AWS, i.ArchiveBucket)
}

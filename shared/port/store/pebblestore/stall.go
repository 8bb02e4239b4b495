package pebblestore

import (
	"errors"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// A patientFS hides a full disk from Pebble, which never recovers from a failed
// write to its log or manifest. Such a write waits for room instead.
type patientFS struct {
	vfs.FS
	disk *disk
}

func (fs patientFS) Unwrap() vfs.FS { return fs.FS }

func (fs patientFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return fs.open(func() (vfs.File, error) { return fs.FS.Create(name, category) })
}

func (fs patientFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return fs.open(func() (vfs.File, error) { return fs.FS.ReuseForWrite(old, name, category) })
}

func (fs patientFS) open(try func() (vfs.File, error)) (file vfs.File, err error) {
	err = fs.disk.persist(func() (err error) {
		file, err = try()
		return err
	})
	if err != nil {
		return nil, err
	}
	return patientFile{file, fs.disk}, nil
}

type patientFile struct {
	vfs.File
	disk *disk
}

func (f patientFile) Write(p []byte) (written int, err error) {
	err = f.disk.persist(func() error {
		n, err := f.File.Write(p[written:])
		written += n
		return err
	})
	return written, err
}

// persist repeats a write until there is room for it, or the store is not in service.
func (d *disk) persist(write func() error) error {
	err := write()
	if !lacksRoom(err) {
		return err
	}
	d.stalled.Add(1)
	defer d.stalled.Add(-1)
	for began := time.Now(); lacksRoom(err) && d.serving.Load(); {
		if d.applying.Load() > 0 && time.Since(began) > defaults.StoreTimeout { // it filled as Pebble was changing logs
			d.exit("%v, and start again", d.refusal())
		}
		select {
		case d.giveUp <- struct{}{}:
		case <-time.After(lookEvery):
			err = write()
		}
	}
	return err
}

func lacksRoom(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

package pebblestore

import (
	"runtime"
	"sync"

	"github.com/cockroachdb/pebble/v2"
)

// A syncer makes commits durable, a round at a time. Pebble can do the same,
// but it writes its log once for each commit, and a wait for it cannot be given up.
type syncer struct {
	db   *pebble.DB
	disk *disk

	wake    chan struct{} // has a value once the next round has a waiter
	running sync.WaitGroup

	mu      sync.Mutex
	next    chan struct{} // closed when the next round is durable
	awaited bool          // the next round has a waiter
	then    []func()      // run when the next round is durable
}

func startSyncer(db *pebble.DB, d *disk) *syncer {
	s := &syncer{db: db, disk: d, wake: make(chan struct{}, 1), next: make(chan struct{})}
	s.running.Go(s.run)
	return s
}

// await returns once all that has been applied is durable. It fails if the disk
// is full, and those writes then become durable when there is room.
func (s *syncer) await() error {
	s.mu.Lock()
	durable := s.next
	if !s.awaited {
		s.awaited = true
		s.wake <- struct{}{}
	}
	s.mu.Unlock()
	select {
	case <-durable:
		return nil
	case <-s.disk.giveUp:
		return s.disk.refusal()
	}
}

// onceSynced is await for a commit that has given up. It starts no round.
func (s *syncer) onceSynced(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.then = append(s.then, f)
}

func (s *syncer) run() {
	for range s.wake {
		s.mu.Lock()
		durable, then := s.next, s.then
		s.next, s.awaited, s.then = make(chan struct{}), false, nil
		s.mu.Unlock()

		if err := s.sync(); err != nil {
			if s.disk.serving.Load() { // what the disk holds is unknown, and Pebble would hang on the next write
				s.disk.exit("the store in %s cannot be written; mend the disk and start again: %v", s.disk.dir, err)
			}
			return
		}
		for _, f := range then {
			f()
		}
		close(durable)

		// A sync costs about as much CPU as a hop. So the hops that are ready run
		// first, and share the next one. If none is ready, nobody waits.
		runtime.Gosched()
	}
}

func (s *syncer) sync() error {
	marker := s.db.NewBatch()
	defer marker.Close()
	if err := marker.LogData(nil, nil); err != nil {
		return err
	}
	if err := s.db.ApplyNoSyncWait(marker, pebble.Sync); err != nil {
		return err
	}
	return marker.SyncWait()
}

// stop must not overlap a call to await.
func (s *syncer) stop() {
	close(s.wake)
	s.running.Wait()
}

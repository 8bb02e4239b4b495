package task

import (
	"crypto/rand"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A task's latest request for input has an item of its own, so that whoever sees
// the request can note it without reading or rewriting the task's owner.
func (c Caller) questionKey(id string) store.Key {
	return Space.Key(c.Workspace+"#"+c.Agent+"#question#"+digest(id), "")
}

// NoteQuestion returns the write which notes that a task has asked for input.
func (c Caller) NoteQuestion(id string, now time.Time) store.Op {
	return &store.Put{Key: c.questionKey(id), Value: []byte(rand.Text()), Expires: now.Add(defaults.TaskOwnership)}
}

// Question returns the read of a task's latest request for input. Its value is
// different for each request, and empty if there has been none.
func (c Caller) Question(id string) *store.Get { return &store.Get{Key: c.questionKey(id)} }

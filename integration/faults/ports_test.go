package faults

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/timers"
)

var errInjected = errors.New("an injected fault")

// ports are one instance's way to the back end, and all four ports in one.
type ports struct {
	*inProcess
	immune bool // its calls are neither counted nor harmed
	dead   atomic.Bool
}

func (p *ports) faultOf(c call) fault {
	switch {
	case p.dead.Load():
		return fault{fails: 1}
	case p.immune:
		return fault{lands: whole}
	}
	f := p.next(c)
	if f.kills {
		p.dead.Store(true)
	}
	return f
}

// suffer makes a call under its fault. A landing whose answer is lost goes
// through unseen, which must leave the caller's arguments alone.
func (p *ports) suffer(ctx context.Context, c call, seen func() error, unseen func(context.Context, landing)) error {
	f, detached := p.faultOf(c), context.WithoutCancel(ctx)
	switch f.lands {
	case never:
	case slowly:
		time.Sleep(defaults.StoreTimeout / 2)
	case late:
		time.Sleep(defaults.StoreTimeout)
		p.background.Go(func() {
			time.Sleep(time.Second / 2)
			unseen(detached, late)
		})
	default:
		if f.fails > 0 || f.lands == twice {
			unseen(detached, f.lands)
		}
	}
	if f.fails > 0 {
		return errInjected
	}
	return seen()
}

func (p *ports) Do(ctx context.Context, ops ...store.Op) error {
	do := func(ctx context.Context, ops []store.Op) error {
		err := p.store.Do(ctx, ops...)
		if errors.Is(err, store.ErrLimit) {
			p.Errorf("%s: %v", describe(ops), err)
		} else if err == nil {
			witness(p.world, ops)
		}
		return err
	}
	copies := clone(ops)
	writes := slices.ContainsFunc(ops, func(op store.Op) bool { _, reads := op.(*store.Get); return !reads })
	return p.suffer(ctx, call{name: describe(ops), writes: writes}, func() error { return do(ctx, ops) }, func(ctx context.Context, how landing) {
		random := rand.New(rand.NewPCG(p.plan.seed, 0))
		sure := copies[random.IntN(len(copies))]
		_ = do(ctx, slices.DeleteFunc(copies, func(op store.Op) bool {
			return how == part && op != sure && random.IntN(2) == 0 || how == twice && !repeatable(op)
		}))
	})
}

// repeatable is false for the writes whose repeats a back end must hide.
func repeatable(op store.Op) bool {
	switch op := op.(type) {
	case *store.Put:
		return op.If == store.Condition{}
	case *store.Add, *store.Compact:
		return false
	}
	return true
}

func (p *ports) Transact(ctx context.Context, puts ...*store.Put) error {
	transact := func(ctx context.Context, puts []*store.Put) error {
		err := p.store.Transact(ctx, puts...)
		if err == nil {
			witness(p.world, puts)
		}
		return err
	}
	copies := clone(puts)
	return p.suffer(ctx, call{name: "Transact:" + describe(puts), writes: true}, func() error { return transact(ctx, puts) },
		func(ctx context.Context, how landing) {
			if how != twice {
				_ = transact(ctx, copies)
			}
		})
}

func (p *ports) Query(ctx context.Context, r store.Range) iter.Seq2[store.Item, error] {
	return func(yield func(store.Item, error) bool) {
		if err := p.read(ctx, "Query."+spaceOf(r.Partition)); err != nil {
			yield(store.Item{}, err)
			return
		}
		p.store.Query(ctx, r)(yield)
	}
}

// read is the fault of a call that changes nothing.
func (p *ports) read(ctx context.Context, what string) error {
	return p.suffer(ctx, call{name: what}, ctx.Err, func(context.Context, landing) {})
}

// write is suffer for a call with no result.
func (p *ports) write(ctx context.Context, what string, do func(context.Context) error) error {
	return p.suffer(ctx, call{name: what, writes: true}, func() error { return do(ctx) }, func(ctx context.Context, _ landing) { _ = do(ctx) })
}

func (p *ports) Wrap(ctx context.Context, purpose string, key []byte) ([]byte, error) {
	if err := p.read(ctx, "Wrap."+purpose); err != nil {
		return nil, err
	}
	return p.keys.Wrap(ctx, purpose, key)
}

func (p *ports) Generate(ctx context.Context, purpose string) ([]byte, error) {
	if err := p.read(ctx, "Generate."+purpose); err != nil {
		return nil, err
	}
	return p.keys.Generate(ctx, purpose)
}

func (p *ports) Unwrap(ctx context.Context, purpose string, wrapped []byte) ([]byte, error) {
	if err := p.read(ctx, "Unwrap."+purpose); err != nil {
		return nil, err
	}
	return p.keys.Unwrap(ctx, purpose, wrapped)
}

func (p *ports) Put(ctx context.Context, name string, data []byte, expires time.Time) error {
	p.wantNone("a blob", string(data), callersPII, peersPII)
	return p.write(ctx, "PutBlob", func(ctx context.Context) error { return p.blobs.Put(ctx, name, data, expires) })
}

func (p *ports) Get(ctx context.Context, name string) ([]byte, error) {
	if err := p.read(ctx, "GetBlob"); err != nil {
		return nil, err
	}
	return p.blobs.Get(ctx, name)
}

func (p *ports) Start(ctx context.Context, kind timers.Kind, id string, at time.Time) error {
	return p.write(ctx, "Start."+string(kind), func(context.Context) error { return p.startTimer(kind, id, at) })
}

func clone[O store.Op](ops []O) (copies []O) {
	for _, op := range ops {
		var copied store.Op
		switch op := any(op).(type) {
		case *store.Get:
			copied = new(*op)
		case *store.Put:
			copied = new(*op)
		case *store.Delete:
			copied = new(*op)
		case *store.Append:
			copied = new(*op)
		case *store.Compact:
			copied = new(*op)
		case *store.Add:
			copied = new(*op)
		}
		copies = append(copies, copied.(O))
	}
	return copies
}

func describe[O store.Op](ops []O) string {
	var names []string
	for _, op := range ops {
		names = append(names, reflect.TypeOf(op).Elem().Name()+"."+spaceOf(store.KeyOf(op).Partition))
	}
	return strings.Join(names, ",")
}

func spaceOf(partition string) string {
	space, _, _ := strings.Cut(partition, "#")
	return space
}

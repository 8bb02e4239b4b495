package signedlog

import (
	"context"
	"crypto/ecdsa"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/store"
)

// RequestSpace holds an operator's request for a new signing key. The sealer
// makes the key, so whoever may ask for one can neither choose it nor sign.
const RequestSpace store.Space = "keyrequest"

var (
	requestKey    = RequestSpace.Key("audit", "")
	successionKey = Space.Key("succession", "")
)

const (
	// claimTime is longer than a sealer's function can run. Until it has passed,
	// no other sealer makes a key, since on AWS each is billed.
	claimTime = 3 * time.Minute

	// usableTime is how long a new key may fail before that is a fault.
	usableTime = 6 * time.Minute
)

type keyRequest struct {
	ID       string `json:"id"`
	Operator string `json:"operator"`
	Notice   int64  `json:"notice-seconds"`
}

// A SigningKey is one that a rotation made.
type SigningKey struct {
	ID     string    `json:"key-id"` // as checkpoints name it
	Name   string    `json:"name"`   // its ARN, or its file in the data directory
	Starts time.Time `json:"starts"`

	// Replaces is the name of the key that the deployment was configured with. A
	// deployer who configures another has that one sign, whatever came before.
	Replaces string `json:"replaces"`
}

// A succession is the keys that rotations have made, and the rotation under way.
type succession struct {
	Keys     []SigningKey `json:"keys,omitzero"`
	Answered string       `json:"answered,omitzero"` // the ID of the last request

	Claimed time.Time  `json:"claimed,omitzero"` // when a sealer set out to make a key
	Draft   SigningKey `json:"draft,omitzero"`   // the key that it made, which has yet to sign
	Problem string     `json:"problem,omitzero"` // why the last request was not met

	request keyRequest
	item    store.Item // as read or written
}

func readSuccession(ctx context.Context, s store.Store) (*succession, error) {
	item, found, err := store.Read(ctx, s, successionKey)
	state := &succession{item: item}
	if err == nil && found {
		err = json.Unmarshal(item.Value, state)
	}
	if err != nil {
		return nil, fmt.Errorf("reading which key signs: %w", err)
	}
	return state, nil
}

// readRotation is readSuccession with the request, which is zero unless it is unanswered.
func readRotation(ctx context.Context, s store.Store) (*succession, error) {
	// The request is read last, so that it is never older than the one last answered.
	state, err := readSuccession(ctx, s)
	if err != nil {
		return nil, err
	}
	item, found, err := store.Read(ctx, s, requestKey)
	if err == nil && found {
		err = json.Unmarshal(item.Value, &state.request)
	}
	if state.request.ID == state.Answered {
		state.request = keyRequest{}
	}
	return state, err
}

// save stores the state along with other writes, or returns [store.ErrConflict].
func (state *succession) save(ctx context.Context, s store.Store, with ...*store.Put) error {
	value, _ := json.Marshal(state) // plain data
	put := &store.Put{Key: successionKey, Value: value, If: store.IfUnchanged(state.item)}
	err := s.Transact(ctx, append(with, put)...)
	state.item.Revision = put.Revision
	return err
}

// signer returns the key that signs now, in a deployment that is configured with the given one.
func (state *succession) signer(configured keys.Signer, now time.Time) keys.Signer {
	for _, key := range slices.Backward(state.Keys) {
		if key.Replaces == configured.Name() && !key.Starts.After(now) {
			return configured.Successor(key.Name)
		}
	}
	return configured
}

// RequestKey returns the write that asks the sealer for a new signing key, to
// be published for some time before it signs. It replaces a request that waits.
func RequestKey(operator string, notice time.Duration) *store.Put {
	value, _ := json.Marshal(keyRequest{audit.NewID(time.Now()), operator, int64(notice.Seconds())}) // plain data
	return &store.Put{Key: requestKey, Value: value}
}

// KeyStatus is how the rotation of the signing key stands.
type KeyStatus struct {
	Made    []SigningKey `json:"made"`             // oldest first
	Pending bool         `json:"pending"`          // a request waits for the sealer
	Problem string       `json:"problem,omitzero"` // why the last one that it answered was not met
}

// KeyStatus also needs to read [RequestSpace].
func (r *Reader) KeyStatus(ctx context.Context) (KeyStatus, error) {
	state, err := readRotation(ctx, r.store)
	if err != nil {
		return KeyStatus{}, err
	}
	return KeyStatus{state.Keys, state.request.ID != "", state.Problem}, nil
}

// RotateKey takes a requested rotation as far as it can go now. Each step is
// stored, so any number of sealers can call it, and the next finishes what one
// left. The old key signs until the new one has been seen to work, and is not
// needed for the change, so a rotation also replaces a key that is lost.
func (s *Sealer) RotateKey(ctx context.Context) error {
	state, err := readRotation(ctx, s.store)
	if err != nil || state.request.ID == "" {
		return err
	}
	if state.Draft.Replaces != s.signer.Name() {
		if time.Since(state.Claimed).Abs() < claimTime {
			return nil
		}
		err = s.makeKey(ctx, state)
	}
	if err == nil {
		err = s.adoptKey(ctx, state)
	}
	if err == nil || errors.Is(err, store.ErrConflict) { // another sealer is rotating the key
		return nil
	}
	return fmt.Errorf("rotating the audit signing key: %w", err)
}

// makeKey leaves a key that nothing uses if it crashes before the second save.
func (s *Sealer) makeKey(ctx context.Context, state *succession) error {
	state.Claimed, state.Draft, state.Problem = time.Now().UTC(), SigningKey{}, ""
	if err := state.save(ctx, s.store); err != nil {
		return err
	}
	name, err := s.signer.NewSuccessor(ctx)
	if err != nil {
		return s.giveUp(ctx, state, err)
	}
	state.Draft = SigningKey{Name: name, Replaces: s.signer.Name()}
	return state.save(ctx, s.store)
}

// giveUp ends a request that cannot be met, so that its fault is not reported for ever.
func (s *Sealer) giveUp(ctx context.Context, state *succession, problem error) error {
	*state = succession{Keys: state.Keys, Answered: state.request.ID, Problem: problem.Error(), item: state.item}
	_ = state.save(ctx, s.store) // if this fails, the request is only tried again
	return problem
}

// adoptKey publishes the draft, schedules it and records that, all or nothing.
func (s *Sealer) adoptKey(ctx context.Context, state *succession) error {
	public, err := tryKey(ctx, s.signer.Successor(state.Draft.Name))
	if err != nil && time.Since(state.Claimed) < usableTime {
		return nil
	} else if err != nil {
		return s.giveUp(ctx, state, fmt.Errorf("the new key %s cannot be used: %w", state.Draft.Name, err))
	}
	key, now := state.Draft, time.Now()
	id, block, err := proof.EncodePublicKey(public)
	if err != nil {
		return err
	}
	key.ID, key.Starts = id, now.Add(time.Duration(state.request.Notice)*time.Second).UTC()
	event := audit.Record(audit.Event{
		Type: audit.AuditKeyRotated, Time: now, Workspace: audit.Deployment,
		Change: audit.Change{Operator: state.request.Operator}, Rotation: audit.Rotation{NewKey: id, KeyStarts: key.Starts},
	})
	*state = succession{Keys: append(state.Keys, key), Answered: state.request.ID, item: state.item}
	err = state.save(ctx, s.store, putKey(id, block), event)
	s.identity.Store(nil)
	return err
}

// tryKey returns the public key of a signer that works.
func tryKey(ctx context.Context, signer keys.Signer) (*ecdsa.PublicKey, error) {
	message := []byte("hopgate audit key check\n") // which no verifier takes for a round
	public, err := signer.PublicKey(ctx)
	if err != nil {
		return nil, err
	}
	signature, err := signer.Sign(ctx, message)
	if digest := sha256.Sum256(message); err == nil && !ecdsa.VerifyASN1(public, digest[:], signature) {
		err = errors.New("the new key's signature does not verify")
	}
	return public, err
}

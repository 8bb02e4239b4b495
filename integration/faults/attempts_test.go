//go:build aws && linux

package faults

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/integration/rig"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/store/dynamostore"
)

// dynamoDBRetries is how often the store repeats a call.
const dynamoDBRetries = 7

// suffer answers a function's request to AWS under its fault. One that fails
// gets HTTP 500 if it did not land, and a dropped connection if it did.
func (d *onRig) suffer(a rig.Attempt) *rig.Answer {
	var p parameters
	_ = json.Unmarshal(a.Body, &p) // not every API speaks JSON
	d.wantNone("a request to AWS", string(a.Body), callersPII, peersPII)
	land := func() *rig.Answer {
		answer := a.Forward()
		if answer.Code == http.StatusOK {
			witness(d.world, p.puts())
		}
		return answer
	}
	if a.Function == "admin" && d.spared.Load() {
		return land()
	}

	f := d.next(p.describe(a))
	switch f.lands {
	case slowly:
		time.Sleep(defaults.StoreTimeout / 2)
	case late:
		time.Sleep(defaults.StoreTimeout + time.Second/2)
	case twice:
		if !p.adds() { // only a client could repeat one, and none may
			land()
		}
	default:
	}
	var answer *rig.Answer
	if f.lands != never {
		answer = land()
	}
	switch {
	case f.kills:
		a.Kill()
		return nil
	case f.fails == 0:
		return answer
	case f.lands == never:
		answer = httptest.NewRecorder()
		answer.WriteHeader(http.StatusInternalServerError)
		return answer
	}
	return nil
}

// parameters are those of the JSON APIs that tell calls apart, or are stored.
type parameters struct {
	Key, Item, ExpressionAttributeValues map[string]attribute
	TransactItems                        []struct{ Put parameters }
	EncryptionContext                    map[string]string
}

type attribute struct {
	S string
	B []byte
	L []attribute
}

func (a attribute) bytes() []byte {
	all := append([]byte(a.S), a.B...)
	for _, member := range a.L {
		all = append(all, member.bytes()...)
	}
	return all
}

func (p parameters) adds() bool {
	_, ok := p.ExpressionAttributeValues[":delta"]
	return ok
}

func (p parameters) partition() string {
	return cmp.Or(p.Key[dynamostore.PartitionKey].S, p.Item[dynamostore.PartitionKey].S, p.ExpressionAttributeValues[":partition"].S)
}

// puts returns each value that a request writes, whatever its operation.
func (p parameters) puts() (puts []*store.Put) {
	for _, item := range p.TransactItems {
		puts = append(puts, item.Put.puts()...)
	}
	for _, value := range []attribute{p.Item["v"], p.ExpressionAttributeValues[":entry"], p.ExpressionAttributeValues[":value"]} {
		if data := value.bytes(); len(data) > 0 {
			puts = append(puts, &store.Put{Key: store.Key{Partition: p.partition()}, Value: data})
		}
	}
	return puts
}

// describe names a call by its function, its operation, and its space or purpose.
func (p parameters) describe(a rig.Attempt) call {
	service, operation, _ := strings.Cut(a.Action, ":")
	c, subject := call{retries: retry.DefaultMaxAttempts - 1}, ""
	for _, purpose := range p.EncryptionContext {
		subject = purpose
	}
	if service == "dynamodb" {
		if len(p.TransactItems) > 0 {
			operation, p = "Transact", p.TransactItems[0].Put
		}
		c.retries, subject = dynamoDBRetries, spaceOf(p.partition())
	}
	if p.adds() {
		operation, c.retries = "Add", 0
	}
	c.name = a.Function + ":" + operation + "." + cmp.Or(subject, service)
	return c
}

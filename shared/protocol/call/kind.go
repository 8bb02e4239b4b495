package call

// A Kind says what a call is for, which decides the controls that it meets.
// Kinds are bits, so one value can also be a set of them.
type Kind uint32

// The calls that callers make.
const (
	Send      Kind = 1 << iota // a message or a tool call, which is answered whole
	Stream                     // a message that is answered by events
	Admission                  // a request to make a hop that travels another way
	Get                        // of a task
	List                       // of tasks
	Cancel                     // of a task
	Subscribe                  // to a task's events
	Webhook                    // one of the calls that configure push notifications
	Card
	Input   // the caller's answer to a tool that has asked for input
	Support // what else goes with tool calls: handshakes, lists and notifications
	Listen  // for a tool server's notifications outside any request

	// The calls that the gateway makes.

	Deferred // a message that was approved after its caller had been given a task
	Handover // of a deferred message's webhooks, to the task that its peer began
	Cleanup  // the cancellation of a task whose work was called off

	// A call that lasts is checked again, as its own kind together with one of these.

	Held // it has waited for approval, and is about to be sent
	Open // it is a stream or a hold, and still going on
)

// Messages are the kinds that give a peer a message.
const Messages = Send | Stream | Deferred

// In reports whether the set holds all of k.
func (k Kind) In(set Kind) bool { return k&set == k }

// AsksForWork reports whether a call of this kind gives an agent or a tool
// something to do, and so uses a skill.
func (k Kind) AsksForWork() bool { return k.In(Messages | Admission) }

// Streams reports whether a call of this kind is answered by events.
func (k Kind) Streams() bool { return k != 0 && k.In(Stream|Subscribe|Listen) }

// AdmitOperation is the operation of an [Admission].
const AdmitOperation = "delegation/admit"

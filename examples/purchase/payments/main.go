// Command payments is the example's last agent. It pretends to pay, and knows
// nothing of approvals: a payment that needs one reaches it only once it has one.
package main

import (
	"context"
	"flag"
	"fmt"
	"iter"
	"log"
	"net"
	"net/http"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/hopgate/hopgate/forward"
)

type payments struct{}

func (payments) Execute(_ context.Context, call *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		var order map[string]any
		var note strings.Builder
		for _, part := range call.Message.Parts {
			if data, ok := part.Data().(map[string]any); ok {
				order = data
			}
			note.WriteString(part.Text())
		}
		amount, ok := order["amount"].(float64)
		if !ok {
			yield(nil, fmt.Errorf("%w: send a data part with an amount", a2a.ErrInvalidParams))
			return
		}
		text := strings.TrimSpace(fmt.Sprintf("Paid $%.2f. %s", amount, note.String()))
		receipt := a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart(text))
		receipt.Metadata = forward.Usage(forward.MoneyUSD(0.01))
		if yield(a2a.NewSubmittedTask(call, call.Message), nil) {
			yield(a2a.NewStatusUpdateEvent(call, a2a.TaskStateCompleted, receipt), nil)
		}
	}
}

func (payments) Cancel(context.Context, *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) { yield(nil, a2a.ErrTaskNotCancelable) }
}

func main() {
	address := flag.String("listen", "127.0.0.1:0", "the address to listen on")
	flag.Parse()
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	url := "http://" + listener.Addr().String() + "/"
	http.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
		Name: "Payments", Description: "Pays an amount.", Version: "1",
		SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(url, a2a.TransportProtocolJSONRPC)},
		DefaultInputModes:   []string{"application/json"}, DefaultOutputModes: []string{"text/plain"},
		Skills: []a2a.AgentSkill{{ID: "pay", Name: "Pay", Description: "Pays an amount.", Tags: []string{"shop"}}},
	}))
	http.Handle("/", a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(payments{})))
	fmt.Println(url)
	log.Fatal(http.Serve(listener, nil))
}

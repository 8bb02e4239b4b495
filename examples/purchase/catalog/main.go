// Command catalog is the example's tool server. It speaks MCP, and knows nothing of
// the gateway.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var prices = map[string]float64{"keyboard": 80, "laptop": 1400, "monitor": 300}

type question struct {
	Item string `json:"item"`
}

type quote struct {
	Amount float64 `json:"amount"`
}

func price(_ context.Context, _ *mcp.CallToolRequest, q question) (*mcp.CallToolResult, quote, error) {
	amount, ok := prices[q.Item]
	if !ok {
		return nil, quote{}, fmt.Errorf("%q is not for sale", q.Item)
	}
	return nil, quote{amount}, nil
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "catalog", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "price", Description: "Gives an item's price in dollars."}, price)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	fmt.Println("http://" + listener.Addr().String() + "/")
	log.Fatal(http.Serve(listener, handler))
}

package main

import (
	"slices"
	"time"

	"github.com/hopgate/hopgate/functions"
	"github.com/hopgate/hopgate/shared/serve/api"
)

// US East list prices in dollars, first tier, with no free allowance.
const (
	apiRequest    = 3.50 / 1e6
	lambdaRequest = 0.20 / 1e6
	gbSecond      = 0.0000133334 // arm64
	writeUnit     = 0.625 / 1e6
	readUnit      = 0.125 / 1e6
	signature     = 0.15 / 1e4
	logByte       = 0.50 / (1 << 30)

	keyMonth       = 1.00
	secretMonth    = 0.40
	alarmMonth     = 0.10
	metricMonth    = 0.30
	dashboardMonth = 3.00
)

// What is assumed of AWS rather than counted.
const (
	peerTime      = time.Second
	roundTripTime = 10 * time.Millisecond // to DynamoDB
	signingTime   = 30 * time.Millisecond
	hopTime       = 5 * time.Millisecond   // of CPU, at a 256 MB function's share
	eventTime     = 500 * time.Microsecond // the sealer's, for each inbox item
	streamShards  = 4                      // a new on-demand table's
	logOverhead   = 26                     // bytes that CloudWatch adds to a line
	minutesAMonth = 730 * 60
)

// standingCharges are a month's, whatever the traffic.
func standingCharges(metrics float64) float64 {
	alarms := float64(2*len(functions.All) + 8)
	return 2*keyMonth + secretMonth + alarms*alarmMonth + metrics*metricMonth + dashboardMonth
}

// A usage is what one function consumed.
type usage struct {
	invocations, writes, reads, signatures, logBytes float64
	busy                                             time.Duration
}

func (u usage) lambda(name api.Function) float64 {
	return u.invocations*lambdaRequest + u.busy.Seconds()*memoryMB(name)/1024*gbSecond
}

func memoryMB(name api.Function) float64 {
	return float64(functions.All[slices.IndexFunc(functions.All, func(f functions.Function) bool { return f.Name == name })].MemoryMB)
}

// hopCPU is how long a hop computes for. Lambda shares out CPU by memory.
func hopCPU() time.Duration { return time.Duration(float64(hopTime) * 256 / memoryMB(api.Send)) }

func (u usage) dynamoDB() float64 { return u.writes*writeUnit + u.reads*readUnit }

// A bill is the usage of a number of hops.
type bill struct{ send, sealer usage }

// lines name the parts of a bill, and price them.
var lines = []struct {
	name  string
	price func(bill) float64
}{
	{"API Gateway", func(b bill) float64 { return b.send.invocations * apiRequest }},
	{"Lambda, hop", func(b bill) float64 { return b.send.lambda(api.Send) }},
	{"DynamoDB, hop", func(b bill) float64 { return b.send.dynamoDB() }},
	{"DynamoDB, sealing", func(b bill) float64 { return b.sealer.dynamoDB() }},
	{"Lambda, sealer", func(b bill) float64 { return b.sealer.lambda(functions.Sealer) }},
	{"KMS", func(b bill) float64 { return b.sealer.signatures * signature }},
	{"Logs, with their metrics", func(b bill) float64 { return (b.send.logBytes + b.sealer.logBytes) * logByte }},
}

func (b bill) total() (sum float64) {
	for _, line := range lines {
		sum += line.price(b)
	}
	return sum
}

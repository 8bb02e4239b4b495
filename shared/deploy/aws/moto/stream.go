//go:build aws

package moto

import (
	"context"
	"time"
)

// A Stream reads a table's stream from its start.
type Stream struct {
	server   *Server
	iterator string
}

// A Record is one change to a table, as Lambda would deliver it.
type Record = map[string]any

// Stream opens the stream with the given ARN.
func (s *Server) Stream(ctx context.Context, arn string) (*Stream, error) {
	var described struct {
		StreamDescription struct {
			Shards [1]struct {
				ID string `json:"ShardId"`
			}
		}
	}
	if err := s.Call(ctx, Streams, "DescribeStream", Args{"StreamArn": arn}, &described); err != nil {
		return nil, err
	}
	var opened struct{ ShardIterator string }
	err := s.Call(ctx, Streams, "GetShardIterator", Args{
		"StreamArn": arn, "ShardId": described.StreamDescription.Shards[0].ID, "ShardIteratorType": "TRIM_HORIZON",
	}, &opened)
	return &Stream{s, opened.ShardIterator}, err
}

// Next waits for up to limit records.
func (s *Stream) Next(ctx context.Context, limit int) ([]Record, error) {
	for pace := time.Tick(100 * time.Millisecond); ; <-pace {
		var page struct {
			Records           []Record
			NextShardIterator string
		}
		if err := s.server.Call(ctx, Streams, "GetRecords", Args{"ShardIterator": s.iterator, "Limit": limit}, &page); err != nil {
			return nil, err
		}
		s.iterator = page.NextShardIterator
		for _, record := range page.Records { // moto has text where AWS has seconds
			record["dynamodb"].(map[string]any)["ApproximateCreationDateTime"] = time.Now().Unix()
		}
		if len(page.Records) > 0 {
			return page.Records, nil
		}
	}
}

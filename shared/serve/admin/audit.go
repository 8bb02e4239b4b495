package admin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

const (
	exportPageBytes = 3 << 20 // in base64, it still fits a buffered Lambda reply
	sealerPatience  = 15 * time.Second
)

func (s *Service) publicKeys(ctx context.Context, _ Operator, _ struct{}) (Document, error) {
	pem, err := s.chains.PublicKeys(ctx)
	return Document{Type: "application/x-pem-file", Body: pem}, chainError(err)
}

func (s *Service) export(ctx context.Context, _ Operator, in Paged) (page Document, err error) {
	from, err := signedlog.ParseCursor(cmp.Or(in.From, "0"))
	if err != nil {
		return page, refusal.InvalidParams.New("from must be a seq, or the %s or %s header of an earlier page", nextHeader, cursorHeader)
	}
	if in.Limit != 0 {
		return page, refusal.InvalidParams.New("leave out limit; an export's pages hold about %d MB each", exportPageBytes>>20)
	}
	if !from.Issued() {
		if page.Unsealed, err = s.awaitSealer(ctx, in.Workspace); err != nil {
			return page, err
		}
	}
	var lines bytes.Buffer
	end, err := s.chains.ExportPage(ctx, &lines, in.Workspace, from, exportPageBytes)
	if errors.Is(err, signedlog.ErrEmpty) && in.From != "" && from.Seq <= 1 { // a reader is waiting for the first event
		end, err = signedlog.Page{Cursor: from}, nil
	}
	page.Type, page.Body, page.Cursor = "application/jsonl", lines.Bytes(), end.Cursor.String()
	if end.More {
		page.Next = page.Cursor
	}
	if end.ArchivedFrom > 0 {
		page.ArchivedFrom = strconv.FormatUint(end.ArchivedFrom, 10)
	}
	return page, chainError(err)
}

func (s *Service) checkpoint(ctx context.Context, _ Operator, in InWorkspace) (Document, error) {
	return s.sealed(ctx, in.Workspace, func() ([]byte, error) { return s.chains.Latest(ctx, in.Workspace) })
}

func (s *Service) receipt(ctx context.Context, _ Operator, in Named) (Document, error) {
	return s.sealed(ctx, in.Workspace, func() ([]byte, error) { return s.chains.Receipt(ctx, in.Workspace, in.ID) })
}

func (s *Service) sealed(ctx context.Context, workspace string, read func() ([]byte, error)) (Document, error) {
	unsealed, err := s.awaitSealer(ctx, workspace)
	if err != nil {
		return Document{}, err
	}
	body, err := read()
	return Document{Type: "application/json", Body: body, Unsealed: unsealed}, chainError(err)
}

// awaitSealer waits until the events recorded so far are in the chain, so that
// a reader finds the hop it has just made. It gives up on a sealer that is
// behind, because what is sealed must stay readable.
func (s *Service) awaitSealer(ctx context.Context, workspace string) (behind bool, err error) {
	if err := s.requireChain(ctx, workspace); err != nil {
		return false, err
	}
	asked := time.Now()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		if behind, err = s.chains.Pending(ctx, workspace, asked); !behind || err != nil || time.Since(asked) > sealerPatience {
			return behind, err
		}
		select {
		case <-ctx.Done():
			return true, ctx.Err()
		case <-time.After(pause):
		}
	}
}

func chainError(err error) error {
	switch {
	case errors.Is(err, signedlog.ErrEmpty), errors.Is(err, signedlog.ErrNoKeys),
		errors.Is(err, signedlog.ErrNoHop), errors.Is(err, signedlog.ErrArchived):
		return refusal.NotFound.New("%v", err)
	case errors.Is(err, signedlog.ErrHopID), errors.Is(err, signedlog.ErrFrom), errors.Is(err, signedlog.ErrHistory):
		return refusal.InvalidParams.New("%v", err)
	}
	return err
}

package console

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func events(v *visit) (err error) {
	var data struct {
		results
		Chain    admin.ChainStatus
		Operator admin.Identity
	}
	if data.Chain, err = run(v, admin.ShowChain, v.whole()); err != nil {
		return err
	}
	var in admin.EventSearch
	data.results = runSearch(v, admin.ListEvents, &in, &in.Search,
		&input{Name: "operator", Label: "Operator", into: &in.Operator},
		&input{Name: "type", Label: "Event type", Advanced: true, into: &in.Type},
		&input{Name: "hop", Label: "Hop", Advanced: true, into: &in.Hop},
		&input{Name: "key", Label: "Key", Advanced: true, into: &in.Key},
	)
	if in.Operator != "" {
		data.Operator, err = run(v, admin.IdentifyOperator, admin.Named{Workspace: v.Workspace, ID: in.Operator})
		if err != nil && !errors.Is(err, refusal.NotFound) {
			return err
		}
	}
	v.show("audit", "Audit", data)
	return nil
}

func verify(v *visit) error {
	verification, err := run(v, admin.VerifyChain, v.whole())
	if err == nil {
		v.show("verify", "Verification", verification)
	}
	return err
}

// A part is one page of an export, which is as much as a buffered Lambda reply can carry.
type part struct {
	admin.Document
	Number, Following int
	Filename          string
}

func (v *visit) part() (p part, err error) {
	p.Number, _ = strconv.Atoi(v.Param("part")) // it only names the file
	p.Number = max(p.Number, 1)
	p.Following = p.Number + 1
	p.Document, err = run(v, admin.Export, v.paged())
	if p.Filename = v.Workspace + "-audit.jsonl"; p.Next != "" || v.Param("from") != "" {
		p.Filename = fmt.Sprintf("%s-audit-part-%04d.jsonl", v.Workspace, p.Number)
	}
	return p, err
}

func export(v *visit) error {
	p, err := v.part()
	if err == nil {
		v.show("export", "Export", p)
	}
	return err
}

func downloadPart(v *visit) error {
	p, err := v.part()
	return v.download(p.Filename, p.Document, err)
}

func checkpoint(v *visit) error {
	document, err := run(v, admin.Checkpoint, v.whole())
	return v.download(v.Workspace+"-checkpoint.json", document, err)
}

func publicKeys(v *visit) error {
	document, err := run(v, admin.PublicKeys, struct{}{})
	return v.download("keys.pem", document, err)
}

package admin

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/workspace/config"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// The most bytes of workspaces in one request. A plan's answer repeats them at
// greater length, and must fit in a Lambda's response.
const (
	applyPartBytes = 3 << 20
	planPartBytes  = 1 << 20
)

// Parts is a file on its way to a gateway, in as many requests as it takes for
// each to be small and quick.
type Parts struct {
	whole Application
	file  *config.File
	sizes []int // of each workspace, in a request
}

// A Sender runs [Plan] or [Apply] on a gateway.
type Sender func(Application) (Applied, error)

// Split prepares a file that [config.File.Validate] has passed, since no one
// request would show the gateway that two parts are at odds.
func Split(whole Application, file *config.File) (*Parts, error) {
	p := &Parts{whole: whole, file: file}
	for i := range file.Workspaces {
		alone, err := p.application([]int{i})
		if err != nil {
			return nil, err
		}
		p.sizes = append(p.sizes, requestBytes(alone))
	}
	return p, nil
}

// FitsOneRequest reports whether the application can be sent as it is.
func (a Application) FitsOneRequest() bool {
	ids, _ := a.workspaces() // a file that does not parse is left for the gateway to explain
	return len(ids) <= 1 || len(ids) <= registry.MaxTogether && requestBytes(a) <= applyPartBytes
}

func requestBytes(a Application) int {
	body, _ := json.Marshal(a) // plain data
	return len(body)
}

// Plan returns what applying the whole file would change.
func (p *Parts) Plan(plan Sender) (Applied, error) {
	all := make([]int, len(p.sizes))
	for i := range all {
		all[i] = i
	}
	var planned Applied
	for _, part := range p.pack(all, planPartBytes) {
		found, err := p.send(plan, part)
		if err != nil {
			return Applied{}, err
		}
		planned.Workspaces, planned.Warnings = append(planned.Workspaces, found.Workspaces...), append(planned.Warnings, found.Warnings...)
	}
	return planned, nil
}

// Apply plans the whole file, so that a mistake anywhere in it changes nothing,
// and then applies the workspaces that would change, in order. Each request is
// applied whole or not at all. With an error it returns what was applied before it.
func (p *Parts) Apply(plan, apply Sender) (Applied, error) {
	applied, err := p.Plan(plan)
	if err != nil {
		return Applied{}, err
	}
	var changing []int
	for i, result := range applied.Workspaces {
		if len(result.Changes) > 0 {
			changing = append(changing, i)
		}
	}
	var done []registry.Result
	parts := p.pack(changing, applyPartBytes)
	for _, part := range parts {
		made, err := p.send(apply, part)
		if err != nil && len(parts) > 1 {
			first, last := p.file.Workspaces[part[0]].ID, p.file.Workspaces[part[len(part)-1]].ID
			err = fmt.Errorf("%d of %d changed workspaces were applied. The next %d, from %s to %s, failed together, "+
				"and the other %d were not tried. Apply the file again to finish.\n%w",
				len(done), len(changing), len(part), first, last, len(changing)-len(done)-len(part), err)
		}
		if err != nil {
			return Applied{Workspaces: done}, err
		}
		for n, i := range part {
			applied.Workspaces[i] = made.Workspaces[n]
		}
		done = append(done, made.Workspaces...)
	}
	return applied, nil
}

// pack groups workspaces, by index, into requests. One that is over the limit goes alone.
func (p *Parts) pack(workspaces []int, limit int) (parts [][]int) {
	size := 0
	for _, i := range workspaces {
		if size += p.sizes[i]; len(parts) == 0 || size > limit || len(parts[len(parts)-1]) == registry.MaxTogether {
			parts, size = append(parts, nil), p.sizes[i]
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], i)
	}
	return parts
}

func (p *Parts) application(part []int) (Application, error) {
	var file config.File
	for _, i := range part {
		file.Workspaces = append(file.Workspaces, p.file.Workspaces[i])
	}
	text, err := config.Encode(file)
	in := Application{File: string(text), Env: map[string]string{}, Prune: p.whole.Prune}
	for _, name := range file.Variables() {
		in.Env[name] = p.whole.Env[name]
	}
	return in, err
}

func (p *Parts) send(send Sender, part []int) (Applied, error) {
	in, err := p.application(part)
	if err != nil {
		return Applied{}, err
	}
	out, err := send(in)
	if failure, ok := errors.AsType[*Failure](err); ok {
		failure.Message = p.relocate(failure.Message, part)
	} else if err == nil &&
		!slices.EqualFunc(out.Workspaces, part, func(r registry.Result, i int) bool { return r.Workspace == p.file.Workspaces[i].ID }) {
		err = errors.New("the gateway answered for other workspaces than it was sent")
	}
	return out, err
}

var located = regexp.MustCompile(`(?s)^line \d+: workspaces\[(\d+)\](\S*): (.*)`)

// relocate makes a message about a line of a part name the line of the whole file.
func (p *Parts) relocate(message string, part []int) string {
	found := located.FindStringSubmatch(message)
	if found == nil {
		return message
	}
	n, err := strconv.Atoi(found[1])
	if err != nil || n >= len(part) {
		return message
	}
	return p.file.Locate(field.Errorf(field.Index("workspaces", part[n])+found[2], "%s", found[3])).Error()
}

package admin

import (
	"context"
	"errors"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/workspace/config"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// An Application is a configuration file to apply.
type Application struct {
	File  string            `json:"file"`
	Env   map[string]string `json:"env,omitzero"`   // the variables that the file names
	Prune bool              `json:"prune,omitzero"` // remove its workspaces' keys and agents that it leaves out

	// Unasked is set when the gateway applies its own file, at a start or after a save.
	// That does not enable an agent which an operator has disabled.
	Unasked bool `json:"-"`
}

// NewApplication pairs a file with the variables it names, from lookup. A file
// that does not parse is left for Apply to explain.
func NewApplication(text string, lookup func(string) string) Application {
	application := Application{File: text, Env: map[string]string{}}
	if file, err := config.Parse(text); err == nil {
		for _, name := range file.Variables() {
			application.Env[name] = lookup(name)
		}
	}
	return application
}

func (a Application) workspaces() (ids []string, err error) {
	file, err := config.Parse(a.File)
	if err != nil {
		return nil, refusal.ConfigInvalid.New("%v", err)
	}
	for _, w := range file.Workspaces {
		ids = append(ids, w.ID)
	}
	return ids, nil
}

// Applied is what a file changed, or would.
type Applied struct {
	Workspaces []registry.Result `json:"workspaces"`
	Warnings   []string          `json:"warnings"`
}

// Apply makes every workspace in a file match it. A mistake anywhere in the file
// changes nothing; [registry.Registry.Update] says what a failure of the store can leave.
func (s *Service) Apply(ctx context.Context, by Operator, in Application) (Applied, error) {
	return Apply.Run(ctx, s, by, in)
}

func (s *Service) apply(ctx context.Context, by Operator, in Application) (Applied, error) {
	return s.reconcile(ctx, by, in, func(ctx context.Context, edits ...registry.Edit) ([]registry.Result, error) {
		return s.registry.Update(ctx, by.Name, edits...)
	})
}

func (s *Service) plan(ctx context.Context, by Operator, in Application) (Applied, error) {
	return s.reconcile(ctx, by, in, s.registry.Plan)
}

// reconcile turns a file into edits, for finish to make or only to work out.
func (s *Service) reconcile(ctx context.Context, by Operator, in Application,
	finish func(context.Context, ...registry.Edit) ([]registry.Result, error),
) (Applied, error) {
	file, err := config.Parse(in.File)
	if err == nil {
		err = file.Validate(s.pipeline.Egress.Rules)
	}
	if err != nil {
		return Applied{}, refusal.ConfigInvalid.New("%v", err)
	}
	merges := make([]*merge, len(file.Workspaces))
	edits := make([]registry.Edit, len(file.Workspaces))
	for i, w := range file.Workspaces {
		merges[i] = &merge{Service: s, Application: in, declared: w}
		edits[i] = registry.Edit{Workspace: w.ID, Create: true, Apply: func(c *registry.Contents) error {
			if err := mayDeclare(by, w, c); err != nil {
				return err
			}
			err := merges[i].into(ctx, c)
			if _, ok := errors.AsType[*field.Error](err); ok {
				return refusal.ConfigInvalid.New("%v", file.Locate(field.Within(field.Index("workspaces", i), err)))
			}
			return err
		}}
	}
	var applied Applied
	applied.Workspaces, err = finish(ctx, edits...)
	for _, m := range merges {
		applied.Warnings = append(applied.Warnings, m.warnings...)
	}
	return applied, err
}

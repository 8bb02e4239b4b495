package console

import (
	"cmp"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/operator"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A visit is one request. Templates see what it exports.
type visit struct {
	*console
	w http.ResponseWriter
	r *http.Request

	By        admin.Operator
	Workspace string
	Problem   *refusal.Error
	Blamed    string // the label of the field that explains the problem, if one does

	Live   bool // the page keeps itself up to date
	notice string
	answer operator.Answer
}

// admit checks the need before any operation does, so that nobody is shown a
// form which they could not submit.
func (v *visit) admit(need admin.Need) (err error) {
	if need != "" {
		if v.By, err = v.sessions.Operator(v.r); err != nil {
			return err
		}
		workspace := v.r.PathValue("workspace")
		if workspace != "" && workspace != audit.Deployment && !registry.IsID(workspace) {
			return errNoPage()
		}
		if v.Workspace = workspace; !v.May(need) {
			return refusal.OperatorForbidden.New("your role does not allow this here")
		}
	}
	return v.readForm(need != "")
}

// readForm bounds the query of a page that may look it up in the store. A
// provider's code, for one, can be longer.
func (v *visit) readForm(boundQuery bool) error {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, defaults.MaxConsoleFormBytes)
	if err := v.r.ParseForm(); err != nil {
		return refusal.InvalidParams.New("the form is malformed, or larger than %d KB", defaults.MaxConsoleFormBytes>>10)
	}
	for _, values := range v.r.Form {
		if !utf8.ValidString(values[0]) {
			return refusal.InvalidParams.New("the form is not in UTF-8")
		} else if boundQuery && !v.posted() && len(values[0]) > store.MaxSortBytes {
			return refusal.InvalidParams.New("a filter is longer than %d bytes", store.MaxSortBytes)
		}
	}
	return nil
}

// run is the console's only way to the gateway.
func run[In, Out any](v *visit, op admin.Operation[In, Out], in In) (Out, error) {
	return op.Run(v.r.Context(), v.service, v.By, in)
}

// May reports whether the operator meets a need in this workspace.
func (v *visit) May(need admin.Need) bool { return need.MetBy(v.By, v.Workspace) }

// Param returns what was typed in a field, or given in the query.
func (v *visit) Param(name string) string { return v.r.Form.Get(name) }

func (v *visit) posted() bool { return v.r.Method == http.MethodPost }

func (v *visit) whole() admin.InWorkspace { return admin.InWorkspace{Workspace: v.Workspace} }

func (v *visit) paged() admin.Paged {
	return admin.Paged{Workspace: v.Workspace, From: v.Param("from")}
}

func (v *visit) named() admin.Named {
	return admin.Named{Workspace: v.Workspace, ID: cmp.Or(v.r.PathValue("id"), v.Param("id"))}
}

// refuse puts an error at the top of whichever page is shown next.
func (v *visit) refuse(err error) {
	if v.Problem = refusal.From(err); v.Problem.Status >= 500 {
		slog.ErrorContext(v.r.Context(), "console", "route", v.r.Pattern, "code", v.Problem.Code, "cause", v.Problem.Cause)
	}
}

// list is a page that shows one page of an operation's list.
func list[T any](name, title string, op admin.Operation[admin.Paged, admin.Page[T]]) func(*visit) error {
	return func(v *visit) error {
		found, err := run(v, op, v.paged())
		if err == nil {
			v.show(name, title, found)
		}
		return err
	}
}

// detail is a page that shows one thing.
func detail[T any](name, title string, op admin.Operation[admin.Named, T]) func(*visit) error {
	return func(v *visit) error {
		found, err := run(v, op, v.named())
		if err == nil {
			v.show(name, title, found)
		}
		return err
	}
}

// action is a button that changes one thing, and then leads to another page.
func action[Out any](path string, op admin.Operation[admin.Named, Out], then string) Route {
	return Route{http.MethodPost, inWorkspace + "/" + path, op.Need, func(v *visit) error {
		_, err := run(v, op, v.named())
		if err == nil {
			v.redirect(v.Base() + strings.Replace(then, "{id}", url.QueryEscape(v.named().ID), 1))
		}
		return err
	}}
}

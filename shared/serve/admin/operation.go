package admin

import (
	"context"
	"net/http"
	"reflect"
)

const prefix = "/admin/v1"

// An Operation is a method of Service, who may run it and the route that reaches it.
type Operation[In, Out any] struct {
	Route
	run func(*Service, context.Context, Operator, In) (Out, error)
}

// A Route is an operation without its type parameters.
type Route struct {
	Method  string
	Path    string
	Need    Need
	Summary string
	In, Out reflect.Type

	serve func(*Service, http.ResponseWriter, *http.Request, Operator) (any, error)
}

// Routes lists every operation.
var Routes []Route

// define adds an operation to the API and to its OpenAPI document. In is a
// struct, whose Workspace field, if it has one, is where the need applies.
func define[In, Out any](
	method, path string, need Need, run func(*Service, context.Context, Operator, In) (Out, error), summary string,
) Operation[In, Out] {
	op := Operation[In, Out]{Route{
		Method: method, Path: prefix + path, Need: need, Summary: summary, In: reflect.TypeFor[In](), Out: reflect.TypeFor[Out](),
	}, run}
	op.serve = func(s *Service, w http.ResponseWriter, r *http.Request, by Operator) (any, error) {
		var in In
		if err := op.bind(w, r, &in); err != nil {
			return nil, err
		}
		return op.Run(r.Context(), s, by, in)
	}
	Routes = append(Routes, op.Route)
	return op
}

// Run runs the operation in this process, if the operator may.
func (op Operation[In, Out]) Run(ctx context.Context, s *Service, by Operator, in In) (out Out, err error) {
	if err := op.Need.authorize(by, in); err != nil {
		return out, err
	}
	return op.run(s, ctx, by, in)
}

package console

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// An input is a form's field, bound to a member of an operation's input. Its
// name is that member's path, so that a refusal finds the field it is about.
type input struct {
	Name, Label string
	Hint        string
	Type        string   // an input element's, or "textarea"; the default is text
	Options     []option // they make it a select
	Suggestions []string // for a text field
	Required    bool
	Advanced    bool // folded away unless it holds something
	into        any

	Value, Problem string
	saved          string // what was in the member before the form was read
}

type option struct{ Value, Label string }

// choices are a select's options, after one that is labelled none and leaves the member zero.
func choices[T ~string](none string, values ...T) []option {
	options := []option{{"", none}}
	for _, value := range values {
		options = append(options, option{string(value), string(value)})
	}
	return options
}

// worded is choices, labelled as badges are.
func worded[T ~string](none string, values ...T) []option {
	options := choices(none, values...)
	for i := range values {
		options[i+1].Label = words(values[i])
	}
	return options
}

const localTime = "2006-01-02T15:04" // as datetime-local has it; the console's times are all UTC

// A form is inputs, in order.
type form []*input

// filled shows what the members hold.
func (f form) filled() form {
	for _, in := range f {
		if member := reflect.ValueOf(in.into).Elem(); member.IsZero() {
			continue
		} else if words, ok := in.into.(*[]string); ok {
			in.Value = strings.Join(*words, "\n")
		} else {
			in.Value = fmt.Sprint(member)
		}
	}
	return f
}

// submit reads the request into the members and calls do. If either is
// refused, the form keeps what was typed, except for secrets, and says why.
func (f form) submit(v *visit, do func() error) (ok bool) {
	var err error
	for _, in := range f {
		in.saved = in.Value
		text := strings.TrimSpace(strings.ReplaceAll(v.Param(in.Name), "\r\n", "\n"))
		if text != strings.TrimSpace(in.Value) { // or else the member stays exactly as it is
			if problem := field.Within(in.Name, in.set(text)); problem != nil && err == nil {
				err = refusal.InvalidParams.New("%v", problem).Because(problem)
			}
		}
		if in.Type != "password" {
			in.Value = text
		}
	}
	if err == nil {
		err = do()
	}
	if err != nil {
		v.refuse(err)
		v.Blamed = f.blame(err)
	}
	return err == nil
}

func (f form) blame(err error) (label string) {
	for _, in := range f { // the form is shown again at the new revision, so it says what it would now replace
		if errors.Is(err, admin.ErrStale) && in.Type != "password" && in.Value != strings.TrimSpace(in.saved) {
			in.Problem = fmt.Sprintf("what is saved now is “%s”. Send the form again to replace that.", in.saved)
		}
	}
	if problem, ok := errors.AsType[*field.Error](err); ok {
		name, _, _ := strings.Cut(problem.Path, "[")
		if i := slices.IndexFunc(f, func(in *input) bool { return in.Name == name }); i >= 0 {
			f[i].Problem = problem.Problem
			return f[i].Label
		}
	}
	return ""
}

func (in *input) set(text string) (err error) {
	member := reflect.ValueOf(in.into).Elem()
	if member.SetZero(); text == "" {
		return nil
	}
	switch into := in.into.(type) {
	case *bool:
		*into = true
	case *int:
		if *into, err = strconv.Atoi(text); err != nil {
			return errors.New("give a whole number")
		}
	case *time.Time:
		if *into, err = time.Parse(localTime, text); err != nil {
			return errors.New("give a date and time in UTC, such as 2030-01-31T09:00")
		}
	case *[]string:
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); line != "" {
				*into = append(*into, line)
			}
		}
	case *rawjson.Value:
		*into, err = rawjson.Parse([]byte(text))
	case encoding.TextUnmarshaler:
		err = into.UnmarshalText([]byte(text))
	default:
		member.SetString(text)
	}
	return err
}

// Part returns the inputs that are advanced, or those that are not.
func (f form) Part(advanced bool) form {
	return slices.DeleteFunc(slices.Clone(f), func(in *input) bool { return in.Advanced != advanced })
}

// InUse reports whether any input has a value or a problem.
func (f form) InUse() bool {
	return slices.ContainsFunc(f, func(in *input) bool { return cmp.Or(in.Value, in.Problem) != "" })
}

// A formPage is a page that is one form.
type formPage struct {
	Form         form
	Lead, Button string
	Back         string
	Seen         string // the revision of what the form changes
}

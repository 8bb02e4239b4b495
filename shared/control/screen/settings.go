package screen

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/control/pii"
)

// Settings is a workspace's pii block, or an agent's.
type Settings struct {
	Action      Action            `json:"action,omitzero"`
	Types       map[string]Action `json:"types,omitzero"` // exceptions to Action
	Patterns    []Pattern         `json:"patterns,omitzero"`
	Allow       []string          `json:"allow,omitzero"`
	Names       NameRule          `json:"names,omitzero"`
	BinaryFiles BinaryRule        `json:"binary-files,omitzero"`

	// UnreadableFiles is for documents and archives, under an action that withholds.
	UnreadableFiles BinaryRule `json:"unreadable-files,omitzero"`

	Stream         Delivery `json:"stream,omitzero"`
	HoldCharacters int      `json:"hold-characters,omitzero"`
	HoldBytes      int      `json:"hold-bytes,omitzero"`
	HoldEvents     int      `json:"hold-events,omitzero"`

	TokenLifetimeSeconds int `json:"token-lifetime-seconds,omitzero"`
}

// A Pattern is a workspace's own type.
type Pattern struct {
	Name   string `json:"name,omitzero"`
	Regex  string `json:"regex,omitzero"`
	Action Action `json:"action,omitzero"`
}

// An Action is what happens to a value.
type Action string

// The actions, weakest first. Ignore is for single types.
const (
	Ignore   Action = "IGNORE"
	Log      Action = "LOG"
	Tokenize Action = "TOKENIZE"
	Redact   Action = "REDACT"
	Block    Action = "BLOCK"
)

var actions = []Action{Ignore, Log, Tokenize, Redact, Block}

// Values implements [field.Enum].
func (Action) Values() []Action { return slices.Clone(actions) }

// UnmarshalText reads an action.
func (a *Action) UnmarshalText(text []byte) error { return field.Choose(a, text) }

// Stronger returns whichever of two actions withholds more.
func Stronger(a, b Action) Action {
	if slices.Index(actions, b) > slices.Index(actions, a) {
		return b
	}
	return a
}

func (a Action) withholds() bool { return a == Tokenize || a == Redact || a == Block }

// A NameRule says which names count as PERSON.
type NameRule string

// The rules for names.
const (
	AllNames      NameRule = "all"
	LabelledNames NameRule = "labelled"
)

// Values implements [field.Enum].
func (NameRule) Values() []NameRule { return []NameRule{AllNames, LabelledNames} }

// UnmarshalText reads a rule.
func (n *NameRule) UnmarshalText(text []byte) error { return field.Choose(n, text) }

// A BinaryRule says what happens to an inline file that cannot be scanned.
type BinaryRule string

// The rules for binary files.
const (
	AllowBinary BinaryRule = "allow"
	BlockBinary BinaryRule = "block"
)

// Values implements [field.Enum].
func (BinaryRule) Values() []BinaryRule { return []BinaryRule{AllowBinary, BlockBinary} }

// UnmarshalText reads a rule.
func (b *BinaryRule) UnmarshalText(text []byte) error { return field.Choose(b, text) }

// A Delivery says when a stream's events are released.
type Delivery string

// The ways to deliver a stream.
const (
	Incremental Delivery = "incremental"
	Hold        Delivery = "hold"
)

// Values implements [field.Enum].
func (Delivery) Values() []Delivery { return []Delivery{Incremental, Hold} }

// UnmarshalText reads a delivery.
func (d *Delivery) UnmarshalText(text []byte) error { return field.Choose(d, text) }

// Rules are compiled Settings. They are safe for concurrent use.
type Rules struct {
	settings        Settings
	mask            func() *Rules
	redacting       func() *Rules
	masks           bool   // they are what Mask returns
	literal         *Rules // the same without streets and unlabelled names, for what is not about people
	allowUnreadable bool

	detector    pii.Detector
	actions     map[pii.Type]Action
	withholds   bool // under some action, a value must not get through
	holds       bool // streams are released only at their end
	blockBinary bool
	custom      bool // there are patterns
	hold        size
	lifetime    time.Duration
}

// A size measures what a stream holds back.
type size struct{ characters, bytes, events int }

// Compile checks settings and prepares them for use.
func Compile(s Settings) (*Rules, error) {
	if err := s.checkLimits(); err != nil {
		return nil, err
	}
	r := &Rules{
		settings:        s,
		mask:            sync.OnceValue(s.mask),
		allowUnreadable: s.UnreadableFiles == AllowBinary,
		holds:           s.Stream == Hold,
		custom:          len(s.Patterns) > 0,
		blockBinary:     s.BinaryFiles == BlockBinary,
		lifetime:        cmp.Or(time.Duration(s.TokenLifetimeSeconds)*time.Second, defaults.PIITokenLifetime),
		hold: size{
			characters: cmp.Or(s.HoldCharacters, defaults.HoldCharacters),
			bytes:      cmp.Or(s.HoldBytes, defaults.HoldBytes),
			events:     cmp.Or(s.HoldEvents, defaults.HoldEvents),
		},
	}
	r.redacting = sync.OnceValue(r.withoutBlocking)
	if err := r.setActions(s); err != nil {
		return nil, err
	}
	r.detector.OnlyLabelledNames = s.Names == LabelledNames || r.actions[pii.Person] == Ignore
	r.detector.NoStreets = r.actions[pii.StreetAddress] == Ignore
	for i, entry := range s.Allow {
		if strings.TrimSpace(entry) == "" {
			return nil, field.Errorf(field.Index("allow", i), "is empty; give a value, an @domain or a CIDR range")
		}
		r.detector.Allow(entry)
	}
	for _, action := range r.actions {
		r.withholds = r.withholds || action.withholds()
		r.holds = r.holds || action == Block
		r.detector.Tokens = r.detector.Tokens || action == Tokenize
	}
	literal := *r
	literal.detector.OnlyLabelledNames, literal.detector.NoStreets = true, true
	r.literal, literal.literal = &literal, &literal
	return r, nil
}

func (s Settings) checkLimits() error {
	for _, limit := range []struct {
		name        string
		value, most int
	}{
		{"hold-characters", s.HoldCharacters, defaults.MaxStreamBytes},
		{"hold-bytes", s.HoldBytes, defaults.MaxStreamBytes},
		{"hold-events", s.HoldEvents, defaults.MaxStreamBytes},
		{"token-lifetime-seconds", s.TokenLifetimeSeconds, int(defaults.MaxPIITokenLifetime / time.Second)},
		{"patterns", len(s.Patterns), defaults.MaxPIIPatterns},
	} {
		if limit.value < 0 || limit.value > limit.most {
			return field.Errorf(limit.name, "%d is out of range; use 1 to %d, or leave it out", limit.value, limit.most)
		}
	}
	return nil
}

func (r *Rules) setActions(s Settings) error {
	if s.Action == Ignore {
		return field.Errorf("action", "IGNORE is for single types; use LOG, REDACT, TOKENIZE or BLOCK")
	}
	r.actions = map[pii.Type]Action{}
	known := pii.Types()
	for _, kind := range known {
		r.actions[kind] = cmp.Or(s.Action, Log)
	}
	for i, p := range s.Patterns {
		kind, err := r.addPattern(p)
		if err != nil {
			return field.Within(field.Index("patterns", i), err)
		}
		r.actions[kind] = cmp.Or(p.Action, r.actions[kind], s.Action, Log)
		known = append(known, kind)
	}
	named := map[pii.Type]bool{}
	for _, name := range slices.Sorted(maps.Keys(s.Types)) {
		var kind pii.Type
		if err := field.OneOf(&kind, []byte(name), known...); err != nil {
			return field.Within("types."+name, err)
		}
		if named[kind] {
			return field.Errorf("types."+name, "%s is listed twice; keep one", kind)
		}
		named[kind] = true
		r.actions[kind] = cmp.Or(s.Types[name], r.actions[kind])
	}
	return nil
}

func (r *Rules) addPattern(p Pattern) (pii.Type, error) {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	name := typeName(p.Name)
	if strings.IndexAny(name, letters) != 0 || strings.Trim(name, letters+"0123456789_") != "" || len(name) > pii.MaxTypeLength {
		return "", field.Errorf("name", "use a letter and then letters, digits or _, %d at most, such as EMPLOYEE_ID", pii.MaxTypeLength)
	}
	if pii.Type(name) == pii.Token {
		return "", field.Errorf("name", "%s is reserved; use another name", name)
	}
	if err := r.detector.AddPattern(pii.Type(name), p.Regex); err != nil {
		return "", field.Errorf("regex", "%v; give an RE2 expression, such as EMP-[0-9]{6}", err)
	}
	return pii.Type(name), nil
}

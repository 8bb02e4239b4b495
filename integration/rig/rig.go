//go:build aws && linux

// Package rig deploys the CDK app on this machine. It takes everything from
// the synthesized template, keeps the state in moto, and runs the real
// bootstrap binaries as Lambda and API Gateway would, under their limits and
// under each function's role.
package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
)

// A Rig is one running deployment.
type Rig struct {
	App   App
	Moto  *moto.Server
	Table Table

	dir      string
	template *template
	log      *os.File
	front    *httptest.Server // API Gateway
	cloud    *httptest.Server // the AWS APIs, as the functions reach them
	token    string

	// What the template declares. None of it changes once the rig has started.
	api       restAPI
	functions map[string]*Function // by ARN
	roles     map[string]*role     // by name
	invokers  map[[2]string]bool   // a service and a function's ARN
	secrets   []string
	mapping   *mapping
	sources   []func(context.Context)

	latency, concurrency, spread atomic.Int64
	closed                       atomic.Bool
	interceptor                  atomic.Pointer[func(Attempt) *Answer]
	instances                    sync.Map // by session token

	running    context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	paused     sync.RWMutex

	mu         sync.Mutex
	calls      []Call
	mail       map[string]chan Mail // by recipient
	violations []error
}

// Start synthesizes an app in dir, deploys it, and starts its sources.
func Start(dir, options string) (*Rig, error) {
	app, err := Synthesize(dir, options)
	if err != nil {
		return nil, err
	}
	r, err := app.Deploy(dir)
	if err == nil {
		r.StartSources()
	}
	return r, err
}

// Deploy stands the app up with nothing stored, and keeps its log in dir. The
// stream and the schedule invoke nothing until [Rig.StartSources].
func (app App) Deploy(dir string) (r *Rig, err error) {
	r = &Rig{
		App: app, dir: dir, api: restAPI{root: &resource{}},
		functions: map[string]*Function{}, roles: map[string]*role{}, invokers: map[[2]string]bool{}, mail: map[string]chan Mail{},
	}
	stallEvery, err := strconv.Atoi(cmp.Or(os.Getenv(StallVariable), "0"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", StallVariable, err)
	}
	r.Table.Reset()
	r.Table.StallEvery(stallEvery)
	if r.Moto, err = moto.Shared(); err != nil {
		return nil, err
	}
	if r.log, err = os.OpenFile(filepath.Join(dir, "rig.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return nil, err
	}
	r.front, r.cloud = httptest.NewServer(http.HandlerFunc(r.serveAPI)), httptest.NewServer(http.HandlerFunc(r.serveAWS))
	r.running, r.stop = context.WithCancel(context.Background())
	r.SetConcurrency(1000)
	r.SetSpread(Spread)
	if err := r.deploy(r.running); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Rig) deploy(ctx context.Context) error {
	text, err := os.ReadFile(filepath.Join(r.App.out, "Hopgate.template.json"))
	if err != nil {
		return err
	}
	if r.template, err = parseTemplate(strings.ReplaceAll(string(text), standIn, r.front.URL)); err != nil {
		return err
	}
	if err := r.template.deploy(func(id, kind string, p properties) (attributes, error) { return r.create(ctx, id, kind, p) }); err != nil {
		return err
	}
	var secret struct{ SecretString string }
	err = r.Moto.Call(ctx, moto.SecretsManager, "GetSecretValue", moto.Args{"SecretId": r.secrets[0]}, &secret)
	r.token = secret.SecretString
	return err
}

// Output returns one of the stack's outputs.
func (r *Rig) Output(name string) string { return r.template.outputs[name] }

// URL returns where callers reach the gateway.
func (r *Rig) URL() string { return r.Output("URL") }

// Token returns the root operator's token.
func (r *Rig) Token() string { return r.token }

// Logs returns all that the functions have logged.
func (r *Rig) Logs() string {
	logs, _ := os.ReadFile(r.log.Name())
	return string(logs)
}

// Quit ends every process, each of which first logs its goroutines' stacks.
func (r *Rig) Quit() {
	for _, f := range r.functions {
		f.whenIdle(func() {
			for _, i := range f.Instances() {
				i.quit()
			}
		})
	}
}

// Function returns the function with the given name, such as send.
func (r *Rig) Function(name string) *Function {
	for _, f := range r.functions {
		if f.name == name {
			return f
		}
	}
	return nil
}

// violate records something that AWS would not have put up with.
func (r *Rig) violate(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.ContainsFunc(r.violations, func(known error) bool { return known.Error() == err.Error() }) {
		r.violations = append(r.violations, err)
	}
}

// TakeViolations returns, and forgets, what the functions did that AWS would
// not allow: a call outside a role, a broken limit, a crash or a dead letter.
func (r *Rig) TakeViolations() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := errors.Join(r.violations...)
	r.violations = nil
	return err
}

// Close stops the deployment, and fails if there were violations.
func (r *Rig) Close() error {
	r.stop()
	r.background.Wait()
	violations := r.TakeViolations() // before calls still open are cut
	r.closed.Store(true)
	for _, f := range r.functions {
		f.stop()
	}
	r.front.Close()
	r.cloud.Close()
	return errors.Join(violations, r.log.Close())
}

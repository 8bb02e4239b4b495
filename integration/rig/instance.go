//go:build aws && linux

package rig

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
)

// An Instance is one process of a function, and the Runtime API that it polls.
// Between events it is stopped, as Lambda would freeze it.
type Instance struct {
	function *Function
	process  *os.Process
	runtime  *httptest.Server
	events   chan *invocation
	current  atomic.Pointer[invocation]
	exited   chan struct{}
	killed   atomic.Bool

	started time.Time
	polled  sync.Once
	startUp atomic.Int64
}

type invocation struct {
	event    []byte
	deadline time.Time
	payload  io.Writer
	err      error
	done     chan struct{} // closed by the next poll
}

func (f *Function) startInstance() (*Instance, error) {
	i := &Instance{function: f, events: make(chan *invocation), exited: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /2018-06-01/runtime/invocation/next", i.next)
	mux.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/response", i.respond)
	mux.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/error", i.fail)
	i.runtime = httptest.NewServer(mux)

	session := rand.Text()
	f.rig.instances.Store(session, i)
	cmd := exec.Command(f.bootstrap)
	cmd.Stdout, cmd.Stderr = f.rig.log, f.rig.log
	// A stopped process in the test's own group would have all of it hung up if the shell left.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Env = append([]string{
		"AWS_LAMBDA_RUNTIME_API=" + i.runtime.Listener.Addr().String(),
		"AWS_LAMBDA_FUNCTION_MEMORY_SIZE=" + strconv.Itoa(f.memoryMB),
		"AWS_REGION=" + moto.Region, "AWS_ACCESS_KEY_ID=" + f.role.name,
		"AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_SESSION_TOKEN=" + session,
		"AWS_ENDPOINT_URL=" + f.rig.cloud.URL, "AWS_EC2_METADATA_DISABLED=true", "HOME=" + f.rig.dir,
	}, f.environment...)
	i.started = time.Now()
	if err := cmd.Start(); err != nil {
		i.runtime.Close()
		return nil, err
	}
	i.process = cmd.Process
	go func() {
		if err := cmd.Wait(); !i.killed.Load() {
			f.rig.violate("an instance of the %s function ended with %v", f.name, err)
		}
		f.rig.instances.Delete(session)
		close(i.exited)
		i.runtime.Close()
	}()
	return i, nil
}

// run hands the process an event, and returns once it has asked for the next.
func (i *Instance) run(event []byte, timeout time.Duration, payload io.Writer) error {
	v := &invocation{event: event, deadline: time.Now().Add(timeout), payload: payload, done: make(chan struct{})}
	defer time.AfterFunc(timeout, func() {
		i.function.rig.violate("the %s function ran out of time", i.function.name)
		i.kill()
	}).Stop()
	_ = i.process.Signal(syscall.SIGCONT) // one that has ended is caught below
	for events := i.events; ; events = nil {
		select {
		case events <- v:
		case <-i.exited:
			if i.killed.Load() {
				return errKilled
			}
			return errors.New("the process ended")
		case <-v.done:
			_ = i.process.Signal(syscall.SIGSTOP)
			if peak := i.memory("VmHWM"); peak > i.function.memoryMB<<20 {
				i.function.rig.violate("the %s function used more than its %d MB", i.function.name, i.function.memoryMB)
			}
			return v.err
		}
	}
}

func (i *Instance) next(w http.ResponseWriter, r *http.Request) {
	i.polled.Do(func() { i.startUp.Store(int64(time.Since(i.started))) })
	if last := i.current.Swap(nil); last != nil {
		close(last.done)
	}
	select {
	case <-r.Context().Done():
	case v := <-i.events:
		i.current.Store(v)
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", rand.Text())
		w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(v.deadline.UnixMilli(), 10))
		w.Header().Set("Lambda-Runtime-Invoked-Function-Arn", i.function.arn)
		_, _ = w.Write(v.event)
	}
}

func (i *Instance) respond(w http.ResponseWriter, r *http.Request) {
	v := i.current.Load()
	_, v.err = io.Copy(v.payload, http.MaxBytesReader(w, r.Body, maxStreamedBytes))
	if kind := r.Trailer.Get("Lambda-Runtime-Function-Error-Type"); kind != "" {
		v.err = fmt.Errorf("the stream broke with %s", kind)
	}
	w.WriteHeader(http.StatusAccepted)
}

func (i *Instance) fail(w http.ResponseWriter, r *http.Request) {
	report, _ := io.ReadAll(r.Body)
	i.current.Load().err = fmt.Errorf("the function failed: %s", report)
	w.WriteHeader(http.StatusAccepted)
}

func (i *Instance) alive() bool {
	select {
	case <-i.exited:
		return false
	default:
		return true
	}
}

func (i *Instance) kill() {
	i.killed.Store(true)
	_ = i.process.Kill() // it may have ended already
	<-i.exited
}

// quit ends the process, which first logs the stack of each goroutine.
func (i *Instance) quit() {
	i.killed.Store(true)
	_ = i.process.Signal(syscall.SIGQUIT) // one that has ended is a violation already
	_ = i.process.Signal(syscall.SIGCONT)
	<-i.exited
}

// StartUp returns the time from exec to the first poll of the Runtime API.
func (i *Instance) StartUp() time.Duration { return time.Duration(i.startUp.Load()) }

// Resident returns the bytes of memory that the process holds.
func (i *Instance) Resident() int { return i.memory("VmRSS") }

func (i *Instance) memory(figure string) (bytes int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", i.process.Pid))
	if match := regexp.MustCompile(figure + `:\s*(\d+) kB`).FindSubmatch(status); match != nil {
		bytes, _ = strconv.Atoi(string(match[1]))
	}
	return bytes << 10
}

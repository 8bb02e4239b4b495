package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/deploy/embedded"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

const defaultConfig = "hopgate.yaml"

var publicURL = regexp.MustCompile(`^https?://[^/?#@\s]+[^?#\s]*$`)

type devFlags struct {
	config, data, archive, listen, publicURL string
	strict, noStreaming                      bool
}

func devCommand() *cobra.Command {
	var f devFlags
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run the gateway on this machine",
		Long: `Run the gateway on this machine, with its state in a directory.

Agents on loopback and over http:// are allowed, unless --strict is given. The
operator token is HOPGATE_TOKEN, or else is generated once, kept in the data
directory and printed. The configuration file is applied again when it changes.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	cmd.Flags().StringVar(&f.config, "config", "",
		"a file to apply at start and when it changes (default "+defaultConfig+", if there is one)")
	cmd.Flags().StringVar(&f.data, "data", ".hopgate", "the directory for the store and the key file")
	cmd.Flags().StringVar(&f.archive, "audit-archive", "",
		"a directory to copy the audit chains to; the store then keeps only recent events")
	cmd.Flags().StringVar(&f.listen, "listen", defaultListen, "the address to listen on")
	cmd.Flags().StringVar(&f.publicURL, "public-url", "", "where callers reach the gateway, if not at that address")
	cmd.Flags().BoolVar(&f.strict, "strict", false, "apply the production rules: HTTPS and public addresses only")
	cmd.Flags().BoolVar(&f.noStreaming, "no-streaming", false, "refuse every stream")
	return cmd
}

func (f devFlags) run(cmd *cobra.Command) (err error) {
	slog.SetDefault(slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil)))
	if f.publicURL != "" && !publicURL.MatchString(f.publicURL) {
		return errors.New("--public-url takes a whole address with no query, such as https://gateway.example.com")
	}
	tuneRuntime()
	listener, url, err := listen(f.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	g, err := embedded.Open(cmd.Context(), embedded.Options{
		Dir: f.data, AuditArchive: f.archive, Token: operatorToken(), PublicURL: strings.TrimRight(cmp.Or(f.publicURL, url), "/"),
		Egress: egress.Rules{AllowHTTP: !f.strict, AllowLoopback: !f.strict}, NoStreaming: f.noStreaming,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.Close()) }()
	file := f.file(cmd, g)
	loaded := file.look()
	if err := f.load(cmd, file); err != nil {
		return err
	}

	fmt.Fprintf(cmd.OutOrStdout(), "Hopgate is listening. To administer it:\n  export HOPGATE_URL=%s\n", url)
	if operatorToken() == "" {
		fmt.Fprintf(cmd.OutOrStdout(), "  export HOPGATE_TOKEN=%s\n", g.Token)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "The console is at %s; sign in with HOPGATE_TOKEN.\n", g.Admin.ConsoleURL())

	ctx, stop := context.WithCancel(cmd.Context())
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop()
	watching.Go(func() { file.watch(ctx, loaded) })
	return g.Serve(ctx, listener)
}

// tuneRuntime suits Go's defaults to a gateway, unless the environment sets them.
func tuneRuntime() {
	if os.Getenv("GOMAXPROCS") == "" { // a sync of the store is over before its processor is handed on
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	}
	if os.Getenv("GOGC") == "" { // so little is live that it would collect several times a second
		debug.SetGCPercent(200)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(defaults.SoftMemoryLimit)
	}
}

func (f devFlags) file(cmd *cobra.Command, g *embedded.Gateway) watchedFile {
	path := cmp.Or(f.config, defaultConfig)
	return watchedFile{
		path: path,
		read: func() (admin.Application, error) { return readApplication(cmd, path) },
		apply: func(ctx context.Context, in admin.Application) (admin.Applied, error) {
			in.Unasked = true
			return g.Admin.Apply(ctx, admin.Root, in)
		},
	}
}

// load applies the file at start. The default one need not be there.
func (f devFlags) load(cmd *cobra.Command, file watchedFile) error {
	application, err := file.read()
	if f.config == "" && errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	applied, err := file.apply(cmd.Context(), application)
	if err != nil {
		return fmt.Errorf("%s: %w", file.path, err)
	}
	showApplied(cmd.OutOrStdout(), applied)
	return nil
}

// listen takes an address without a host to mean loopback, so that the gateway
// is exposed only on purpose.
func listen(address string) (listener net.Listener, url string, err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, "", fmt.Errorf("--listen takes HOST:PORT, such as %s", defaultListen)
	}
	host = cmp.Or(host, "127.0.0.1")
	if listener, err = net.Listen("tcp", net.JoinHostPort(host, port)); err != nil {
		return nil, "", err
	}
	bound := listener.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return listener, "http://" + net.JoinHostPort(host, strconv.Itoa(bound.Port)), nil
}

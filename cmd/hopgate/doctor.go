package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/api"
)

func doctorCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "doctor",
		Short: "Check a live deployment",
		Long: "Check a live deployment: its functions, store, keys and sealer, its " +
			"issuers' and partners' public keys and, on AWS, its backups and the account's concurrency.",
		Args: cobra.NoArgs,
		RunE: runDoctor,
	})
}

func runDoctor(cmd *cobra.Command, _ []string) error {
	findings := admin.Examine(cmd.Context(), probes(gatewayURL())...)
	inside, err := request(cmd, admin.Doctor, struct{}{})
	if err != nil {
		inside = []admin.Finding{{Check: "admin API", Detail: err.Error()}}
	}
	findings = append(findings, inside...)
	err = output(cmd, findings, table("", "CHECK\tRESULT\tDETAIL", func(f admin.Finding) []string {
		return []string{f.Check, map[bool]string{true: "ok", false: "FAILED"}[f.OK], f.Detail}
	}))
	if err == nil && slices.ContainsFunc(findings, func(f admin.Finding) bool { return !f.OK }) {
		return errors.New("a check failed")
	}
	return err
}

var wildcard = regexp.MustCompile(`\{[^}]*\}`)

// probes call the first route of each function that callers reach.
func probes(base string) (checks []admin.Check) {
	probed := map[api.Function]bool{api.Admin: true}
	for _, route := range api.Routes {
		if probed[route.Function] {
			continue
		}
		probed[route.Function] = true
		method, url := cmp.Or(route.Method, http.MethodGet), base+wildcard.ReplaceAllString(route.Path, "doctor")
		checks = append(checks, admin.Check{Name: string(route.Function), Run: func(ctx context.Context) (string, error) {
			return probe(ctx, method, url)
		}})
	}
	return checks
}

// probe sends no key, so a function that works refuses it, or serves what is public.
func probe(ctx context.Context, method, url string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return "", err
	}
	began := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	switch text := string(body); {
	case err != nil:
		return "", err
	case response.StatusCode >= http.StatusInternalServerError:
		return "", fmt.Errorf("it answered %s; read the function's log", response.Status)
	case strings.Contains(text, refusal.RouteNotFound.Code), strings.HasPrefix(text, `{"message":`): // API Gateway's own form
		return "", fmt.Errorf("%s was not routed to the gateway (%s); check HOPGATE_URL, stage included", url, response.Status)
	}
	return fmt.Sprintf("answers in %v", time.Since(began).Round(time.Millisecond)), nil
}

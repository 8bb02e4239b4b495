package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/sse"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/hop"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

type sendFlags struct {
	skill, session, task string
	data                 rawjson.Value
	stream               bool
	envelope             envelope.Envelope
}

func sendCommand() *cobra.Command {
	var f sendFlags
	cmd := &cobra.Command{
		Use:   "send AGENT TEXT",
		Short: "Send a message to an agent through the gateway",
		Long: `Sends a message as the caller whose key or token is in HOPGATE_KEY, and prints the reply.
If HOPGATE_USER holds a person's token, the work is for that person.
A TEXT of - is read from standard input. Exits 1 if the call is refused or fails.
The budget flags send an envelope, which holds the agent and its delegates to them.`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0], args[1]) },
	}
	cmd.Flags().StringVar(&f.skill, "skill", "", "the skill to ask for")
	cmd.Flags().StringVar(&f.session, "session", "", "the session's ID")
	cmd.Flags().StringVar(&f.task, "task", "", "the task to continue")
	cmd.Flags().BoolVar(&f.stream, "stream", false, "print the reply as it comes")
	jsonFlag(cmd, &f.data, "data", "a data part to add, as a JSON object")
	envelopeFlags(cmd, &f.envelope)
	return naming(callableAgents, withJSON(cmd))
}

func (f sendFlags) run(cmd *cobra.Command, agent, text string) error {
	if text == "-" {
		piped, err := readText(cmd, text)
		if text = string(piped); err != nil {
			return err
		}
	}
	response, err := asCaller(cmd.Context(), http.MethodPost, "/a2a/"+url.PathEscape(agent), f.call(text).Body, f.session)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if id := response.Header.Get("X-Hopgate-Hop-Id"); id != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "hop", inert(id, ""))
	}
	printer := replyPrinter{cmd: cmd}
	defer printer.endLine()
	if !strings.HasPrefix(response.Header.Get("Content-Type"), sse.ContentType) {
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return err
		}
		return printer.print(body)
	}
	for event, err := range sse.Read(response.Body) {
		if err == nil {
			err = printer.print(event.Data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f sendFlags) call(text string) a2a.Request {
	parts := []rawjson.Value{rawjson.MustParse(`{"kind":"text"}`).With(rawjson.String(text), "text")}
	if !f.data.IsZero() {
		parts = append(parts, rawjson.MustParse(`{"kind":"data"}`).With(f.data, "data"))
	}
	message := rawjson.MustParse(`{"kind":"message","role":"user"}`).With(rawjson.String(uuid.NewString()),
		"messageId").With(rawjson.Array(parts...), "parts")
	if f.task != "" {
		message = message.With(rawjson.String(f.task), "taskId")
	}
	params := rawjson.MustParse(`{"configuration":{"blocking":true}}`).With(message, "message")
	if f.skill != "" {
		params = params.With(rawjson.String(f.skill), "metadata", "skill")
	}
	if terms := f.envelope.JSON(); terms.String() != "{}" { // even an empty envelope would begin a tree
		params = params.With(terms, "metadata", "delegation")
	}
	if f.stream {
		return a2a.NewRequest(a2a.Stream, a2a.V03, rawjson.Int(1), params)
	}
	return a2a.NewRequest(a2a.Send, a2a.V03, rawjson.Int(1), params)
}

func asCaller(ctx context.Context, method, path string, body rawjson.Value, session string) (*http.Response, error) {
	key := strings.TrimSpace(os.Getenv("HOPGATE_KEY"))
	if key == "" {
		return nil, errors.New("HOPGATE_KEY is not set; export the key that `hopgate init` or `hopgate keys create` printed")
	}
	request, err := http.NewRequestWithContext(ctx, method, gatewayURL()+path, strings.NewReader(body.String()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+key)
	request.Header.Set("Content-Type", "application/json")
	if user := strings.TrimSpace(os.Getenv("HOPGATE_USER")); user != "" {
		request.Header.Set(hop.UserHeader, "Bearer "+user)
	}
	if session != "" {
		request.Header.Set(hop.SessionHeader, session)
	}
	response, err := http.DefaultClient.Do(request)
	return response, unanswered(err)
}

// callableAgents asks the gateway's directory, since a caller has no operator token.
func callableAgents(cmd *cobra.Command, _ []string, _ string) (names []string, directive cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
	defer cancel()
	response, err := asCaller(ctx, http.MethodGet, "/a2a", rawjson.Value{}, "")
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer response.Body.Close()
	var directory struct {
		Agents []struct {
			ID string `json:"id"`
		} `json:"agents"`
	}
	_ = json.UnmarshalRead(response.Body, &directory) // a failure only means no suggestions
	for _, agent := range directory.Agents {
		names = append(names, agent.ID)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

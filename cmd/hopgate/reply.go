package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A replyPrinter prints an agent's reply, or each event of its stream: what the
// agent says on standard output, and its task's state on standard error.
type replyPrinter struct {
	cmd     *cobra.Command
	midLine bool
	state   string
}

func (p *replyPrinter) print(data []byte) error {
	reply, err := rawjson.Parse(data)
	if err != nil || !reply.Get("jsonrpc").IsSet() {
		return fmt.Errorf("%s did not answer as a gateway would; check HOPGATE_URL", gatewayURL())
	}
	result := reply.Get("result")
	if wantsJSON(p.cmd) {
		line := jsontext.Value(reply.String())
		_ = line.Compact() // it has just been parsed
		fmt.Fprintln(p.cmd.OutOrStdout(), inert(string(line), ""))
	} else {
		p.show(result)
	}
	switch state := result.Get("status", "state").Text(); {
	case reply.Get("error").IsSet():
		return errors.New(reply.Get("error", "message").Text())
	case state == "failed", state == "rejected":
		return fmt.Errorf("the agent's task ended as %s", state)
	}
	return nil
}

func (p *replyPrinter) show(result rawjson.Value) {
	if result.Get("append") != rawjson.True {
		p.endLine()
	}
	for _, holder := range slices.AppendSeq([]rawjson.Value{result, result.Get("status", "message"), result.Get("artifact")},
		result.Get("artifacts").Elements()) {
		for i, part := range slices.Collect(holder.Get("parts").Elements()) {
			if i > 0 || holder != result.Get("artifact") {
				p.endLine()
			}
			p.write(partText(part))
		}
	}
	if state := result.Get("status", "state").Text(); state != "" && state != p.state {
		p.endLine()
		p.state = state
		fmt.Fprintln(p.cmd.ErrOrStderr(), inert("task "+cmp.Or(result.Get("taskId"), result.Get("id")).Text()+" is "+state, ""))
	}
}

func partText(part rawjson.Value) string {
	if file := part.Get("file"); file.IsSet() {
		return "[file " + cmp.Or(file.Get("uri").Text(), file.Get("name").Text(), file.Get("mimeType").Text()) + "]"
	}
	return cmp.Or(strings.ReplaceAll(part.Get("text").Text(), "\r\n", "\n"), part.Get("data").String())
}

func (p *replyPrinter) write(text string) {
	if text != "" {
		fmt.Fprint(p.cmd.OutOrStdout(), inert(text, layout))
		p.midLine = !strings.HasSuffix(text, "\n")
	}
}

func (p *replyPrinter) endLine() {
	if p.midLine {
		p.write("\n")
	}
}

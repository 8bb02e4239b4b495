package console

import (
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

func (v *visit) namedTool() admin.NamedTool {
	return admin.NamedTool{Named: v.named(), Digest: v.r.PathValue("digest")}
}

func tool(v *visit) error {
	detail, err := run(v, admin.ShowTool, v.namedTool())
	if err == nil {
		v.show("tool", "A tool of "+detail.Server, detail)
	}
	return err
}

func acceptTool(v *visit) error {
	_, err := run(v, admin.AcceptTool, v.namedTool())
	if err == nil {
		v.redirect(v.Base() + "agents/" + v.named().ID + "?done=accepted")
	}
	return err
}

func registerServer(v *visit) error {
	in := admin.Registration{Workspace: v.Workspace, Protocol: registry.MCP}
	f := append(form{
		{
			Name: "endpoint", Label: "Endpoint", Type: "url", Required: true,
			into: &in.Endpoint, Hint: "Where the server speaks MCP over Streamable HTTP.",
		},
		{Name: "id", Label: "ID", Required: true, into: &in.ID, Hint: "What callers put after /mcp/."},
		{
			Name: "credential", Label: "Credential", Type: "password", into: &in.Credential,
			Hint: "If the server needs one. It is stored encrypted and never shown, so type it again if this form is refused.",
		},
		pinTools(&in.PinTools),
	}, authInputs(&in.Auth)...).forServer()
	if v.posted() && f.submit(v, func() error { _, err := run(v, admin.RegisterAgent, in); return err }) {
		v.redirect(v.Base() + "agents/" + in.ID + "?done=registered")
		return nil
	}
	v.show("form", "Register a tool server", formPage{
		f, "Hopgate checks that the server answers, and records its tools when a caller first lists them.", "Register", "agents", "",
	})
	return nil
}

func pinTools(into *bool) *input {
	return &input{Name: "pin-tools", Label: "Withhold new and changed tools until an admin accepts them", Type: "checkbox", into: into}
}

// forServer returns an agent's form without what only A2A has.
func (f form) forServer() (kept form) {
	for _, in := range f {
		switch in.Name {
		case "card-url", "protocol", "binding", "skills", "public-key":
			continue
		case "auth.scheme":
			in.Options[0].Label = "A bearer token, if there is a credential"
		}
		kept = append(kept, in)
	}
	return kept
}

package console

import (
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

func agent(v *visit) (err error) {
	var data struct {
		admin.AgentInfo
		Tools []admin.ToolInfo
	}
	if data.AgentInfo, err = run(v, admin.ShowAgent, v.named()); data.IsMCP() && v.May(admin.ListTools.Need) {
		data.Tools, err = run(v, admin.ListTools, v.named())
	}
	if err == nil {
		v.show("agent", data.ID, data)
	}
	return err
}

func registerAgent(v *visit) error {
	in := admin.Registration{Workspace: v.Workspace}
	f := append(form{
		{
			Name: "card-url", Label: "Card URL", Type: "url", Required: true, into: &in.CardURL,
			Hint: "The Agent Card's address, or the agent's own if its card is at the well-known path.",
		},
		{Name: "id", Label: "ID", into: &in.ID, Hint: "What callers put after /a2a/. The default comes from the card's name."},
		{
			Name: "credential", Label: "Credential", Type: "password", into: &in.Credential,
			Hint: "If the agent needs one. It is stored encrypted and never shown, so type it again if this form is refused.",
		},
		{
			Name: "endpoint", Label: "Endpoint", Type: "url", Advanced: true,
			into: &in.Endpoint, Hint: "Needed if the card sends calls to another origin.",
		},
		pinnedKey(&in.PublicKey),
	}, authInputs(&in.Auth)...)
	var saved admin.SavedAgent
	if v.posted() && f.submit(v, func() (err error) { saved, err = run(v, admin.RegisterAgent, in); return err }) {
		v.redirect(v.Base() + "agents/" + saved.ID + "?done=registered")
		return nil
	}
	v.show("form", "Register an agent", formPage{
		f, "Hopgate reads the agent's card, fills in the rest, and checks that the agent answers.", "Register", "agents", "",
	})
	return nil
}

// editAgent starts from the agent as it is saved, so settings that the form lacks are kept.
func editAgent(v *visit) error {
	info, err := run(v, admin.ShowAgent, v.named())
	if err != nil {
		return err
	}
	in := admin.AgentEdit{Workspace: v.Workspace, Agent: info.Declared()}
	f := append(form{
		{Name: "endpoint", Label: "Endpoint", Type: "url", Required: true, into: &in.Endpoint},
		{Name: "card-url", Label: "Card URL", Type: "url", into: &in.CardURL, Hint: "The default is the well-known path."},
		{
			Name: "credential", Label: "Credential", Type: "password", into: &in.Credential,
			Hint: "Leave it empty to keep the stored one, which is never sent to a new address.",
		},
		{Name: "protocol", Label: "Protocol", Options: choices("From the card", in.Protocol.Values()...), into: &in.Protocol},
		{Name: "binding", Label: "Binding", Options: choices("Default", a2a.JSONRPC, a2a.REST, a2a.GRPC), into: &in.Binding},
		{
			Name: "platform", Label: "Platform", Options: choices("From the endpoint", registry.AgentCore),
			Advanced: true, into: &in.Platform,
		},
		{Name: "timeout-seconds", Label: "Timeout in seconds", Type: "number", into: &in.TimeoutSeconds},
		{Name: "skills", Label: "Skills that callers may see", Type: "textarea", into: &in.Skills, Hint: "One ID a line. None means all."},
		{Name: "shared-tasks", Label: "Every caller in the workspace may read its tasks", Type: "checkbox", into: &in.SharedTasks},
		{
			Name: "forward-headers", Label: "Headers to forward", Type: "textarea",
			Advanced: true, into: &in.ForwardHeaders, Hint: "One a line.",
		},
		pinnedKey(&in.PublicKey),
		{
			Name: "auth.credential-env", Label: "Credential variable", Advanced: true, into: &in.Auth.CredentialEnv,
			Hint: "Stands for the credential in an export. Clear it to remove the credential.",
		},
	}, authInputs(&in.Auth)...)
	if info.IsMCP() {
		f = append(f.forServer(), pinTools(&in.PinTools))
	}
	if f.filled(); v.posted() && f.submit(v, func() error { _, err := run(v, admin.EditAgent, in); return err }) {
		v.redirect(v.Base() + "agents/" + info.ID + "?done=saved")
		return nil
	}
	v.show("form", "Edit "+info.ID, formPage{
		f, "If a configuration file declares this agent, applying it will undo these changes.", "Save", "agents/" + info.ID, info.Revision,
	})
	return nil
}

func pinnedKey(into *string) *input {
	return &input{
		Name: "public-key", Label: "Public key", Type: "textarea", Advanced: true,
		into: into, Hint: "PEM or a JWK. The card must then be signed with it.",
	}
}

func authInputs(a *registry.Auth) form {
	schemes := choices("From the card", peer.None, peer.APIKey, peer.HTTP,
		peer.OAuth2, peer.OpenIDConnect, peer.MutualTLS, peer.SigV4, peer.GatewayJWT)
	f := form{
		{Name: "auth.mode", Label: "Whose credential", Options: choices("Default", peer.Stored, peer.Delegated), into: &a.Mode},
		{Name: "auth.scheme", Label: "Scheme", Options: schemes, into: &a.Scheme},
		{Name: "auth.header", Label: "API key header", into: &a.Header},
		{Name: "auth.query", Label: "API key query parameter", into: &a.Query},
		{Name: "auth.username", Label: "Basic user name", into: &a.Username},
		{Name: "auth.credential-secret", Label: "Secrets Manager reference", into: &a.CredentialSecret},
		{Name: "auth.token-url", Label: "OAuth token URL", into: &a.TokenURL},
		{Name: "auth.issuer", Label: "OpenID issuer", into: &a.Issuer},
		{Name: "auth.client-id", Label: "Client ID", into: &a.ClientID},
		{Name: "auth.audience", Label: "Audience", into: &a.Audience},
		{Name: "auth.region", Label: "SigV4 region", into: &a.Region},
		{Name: "auth.service", Label: "SigV4 service", into: &a.Service},
		{Name: "auth.scopes", Label: "OAuth scopes", Type: "textarea", into: &a.Scopes, Hint: "One a line."},
		{Name: "auth.ca", Label: "Certificate authority", Type: "textarea", into: &a.CA, Hint: "PEM, in place of the public authorities."},
	}
	for _, in := range f {
		in.Advanced = true
	}
	return f
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/operator"
	"github.com/hopgate/hopgate/shared/workspace/config"
)

func operatorsCommand() *cobra.Command {
	show := table("No operators but root yet. Make one with `hopgate operators create NAME --role ROLE:WORKSPACE`.",
		"NAME\tPERSON\tROLES\tEXPIRES\tSTATUS", func(o admin.OperatorInfo) []string {
			return []string{o.Name, o.Person, roles(o.Grants), timestamp(o.Expires), o.Status}
		})
	change := func(op admin.Operation[admin.OperatorName, admin.OperatorInfo]) func(*cobra.Command, string) error {
		return func(cmd *cobra.Command, name string) error {
			return run(cmd, op, admin.OperatorName{Name: name}, func(w io.Writer, o admin.OperatorInfo) {
				fmt.Fprintln(w, o.Name, "is", o.Status)
			})
		}
	}
	return noun("operators", "Manage who administers the gateway",
		globalVerb("whoami", "Show the name and roles of HOPGATE_TOKEN", onDeployment(admin.WhoAmI, func(w io.Writer, o admin.Operator) {
			fmt.Fprintf(w, "%s (%s)\n", o.Name, roles(o.Grants))
		})),
		globalVerb("list", "List named tokens, and the people who have signed in", listingAll(admin.ListOperators, show)),
		createOperatorCommand(),
		naming(operatorNames, globalVerb("revoke NAME", "Shut an operator out, and end their sessions", change(admin.RevokeOperator))),
		naming(operatorNames, globalVerb("restore NAME", "Let a revoked person sign in again", change(admin.RestoreOperator))),
		verb("show NAME", "Say who an operator in a workspace's audit events is",
			onNamed(admin.IdentifyOperator, func(w io.Writer, id admin.Identity) {
				row(w, id.Name, cmp.Or(id.Person, "a token"), id.Status)
			})),
		noun("sso", "Let people sign in to the console through an OpenID Connect provider",
			globalVerb("show", "Show the provider's settings", onDeployment(admin.ShowProvider, showProvider)),
			globalVerb("set FILE", "Set the provider from a file", setProvider),
			globalVerb("remove", "Remove the provider, and end its sessions",
				onDeployment(admin.RemoveProvider, func(w io.Writer, p admin.ProviderInfo) {
					fmt.Fprintln(w, "Removed", p.Issuer)
				})),
		),
	)
}

func roles(grants []operator.Grant) string { return strings.Trim(fmt.Sprint(grants), "[]") }

func createOperatorCommand() *cobra.Command {
	var o admin.Operator
	cmd := globalVerb("create NAME", "Create a named token and print it, once", func(cmd *cobra.Command, name string) error {
		if o.Name = name; len(o.Grants) == 0 {
			return errors.New("give a role, such as --role auditor:acme, or --role 'admin:*' for every workspace")
		}
		return run(cmd, admin.CreateOperator, o, func(w io.Writer, created admin.CreatedOperator) {
			fmt.Fprintf(cmd.ErrOrStderr(), "Keep this token now; only its hash is stored. It expires at %s.\n", timestamp(created.Expires))
			fmt.Fprintln(w, created.Token)
		})
	})
	cmd.Flags().Func("role", "admin, approver or auditor, then a colon and a workspace or * (repeatable)", func(list string) error {
		for text := range strings.SplitSeq(list, ",") {
			grant, err := operator.ParseGrant(text)
			if err != nil {
				return fmt.Errorf("%w; write a role as auditor:acme", err)
			}
			o.Grants = append(o.Grants, grant)
		}
		return nil
	})
	expiresFlag(cmd, &o.Expires, "when the token expires (default in 90 days)")
	return cmd
}

// A providerFile names the client secret's variable, so that it can be committed.
type providerFile struct {
	operator.Provider
	ClientSecretEnv string `json:"client-secret-env,omitzero"`
}

func setProvider(cmd *cobra.Command, path string) error {
	file, err := parseYAML(cmd, path, func(text string) (file providerFile, err error) {
		_, err = config.Decode(text, &file)
		return file, err
	})
	if err != nil {
		return err
	}
	secret := os.Getenv(file.ClientSecretEnv)
	if file.ClientSecretEnv != "" && strings.TrimSpace(secret) == "" {
		return fmt.Errorf("the variable %s is empty or not set; export it, or leave out client-secret-env to keep the stored secret",
			file.ClientSecretEnv)
	}
	return run(cmd, admin.SetProvider, admin.NewProvider{Provider: file.Provider, ClientSecret: secret}, showProvider)
}

func showProvider(w io.Writer, p admin.ProviderInfo) {
	row(w, "issuer", p.Issuer)
	row(w, "client", p.ClientID)
	row(w, "redirect URL", p.RedirectURL)
	for _, m := range p.Roles {
		row(w, m.String(), cmp.Or(m.Claim, "groups")+" has "+m.Value)
	}
}

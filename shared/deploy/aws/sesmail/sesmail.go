// Package sesmail sends approvers their links through Amazon SES.
package sesmail

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sesv2"
	"github.com/aws/aws-sdk-go-v2/service/sesv2/types"
	"github.com/aws/smithy-go"

	"github.com/hopgate/hopgate/shared/port/store"
)

// A Mailer sends plain-text mail from one address.
type Mailer struct {
	client *sesv2.Client
	from   string
}

// New returns a mailer. It does no I/O.
func New(config aws.Config, from string) *Mailer { return &Mailer{sesv2.NewFromConfig(config), from} }

// Mail sends one mail. SES quotes addresses in its errors, so only their codes are kept.
func (m *Mailer) Mail(ctx context.Context, to, subject, text string) error {
	ctx, cancel := store.Detach(ctx)
	defer cancel()
	_, err := m.client.SendEmail(ctx, &sesv2.SendEmailInput{
		FromEmailAddress: &m.from, Destination: &types.Destination{ToAddresses: []string{to}},
		Content: &types.EmailContent{Simple: &types.Message{Subject: content(subject), Body: &types.Body{Text: content(text)}}},
	})
	if refused, ok := errors.AsType[smithy.APIError](err); ok {
		return fmt.Errorf("SES answered %s; it must have verified mail-from and, in its sandbox, the approver", refused.ErrorCode())
	} else if err != nil {
		return errors.New("SES could not be reached")
	}
	return nil
}

func content(text string) *types.Content { return &types.Content{Data: &text, Charset: new("UTF-8")} }

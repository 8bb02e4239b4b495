//go:build aws && linux

package rig

import (
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
)

// A Mail is what SES was asked to send.
type Mail struct{ Subject, Text string }

// Mailbox yields each mail that SES is given for an address.
func (r *Rig) Mailbox(address string) chan Mail {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.mail[address] == nil {
		r.mail[address] = make(chan Mail, 100)
	}
	return r.mail[address]
}

func (r *Rig) acceptMail(w http.ResponseWriter, request *http.Request) {
	var mail struct {
		Destination struct{ ToAddresses []string }
		Content     struct {
			Simple struct {
				Subject struct{ Data string }
				Body    struct{ Text struct{ Data string } }
			}
		}
	}
	if err := json.UnmarshalRead(request.Body, &mail); err != nil {
		r.violate("a mail cannot be read: %w", err)
	}
	for _, to := range mail.Destination.ToAddresses {
		r.Mailbox(to) <- Mail{mail.Content.Simple.Subject.Data, mail.Content.Simple.Body.Text.Data}
	}
	fmt.Fprintf(w, `{"MessageId":%q}`, newName())
}

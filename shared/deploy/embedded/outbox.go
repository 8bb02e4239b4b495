package embedded

import (
	"context"
	"fmt"
	"log/slog"
	"mime"
	"os"
	"path/filepath"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
)

// An outbox is a directory that takes the place of a mail service: each mail
// is a file that a mail program can open.
type outbox string

func (o outbox) Mail(ctx context.Context, to, subject, text string) error {
	path := filepath.Join(string(o), audit.NewID(time.Now())+".eml")
	mail := fmt.Sprintf("To: %s\r\nSubject: %s\r\nContent-Type: text/plain; charset=utf-8\r\n\r\n%s",
		to, mime.QEncoding.Encode("utf-8", subject), text)
	if err := os.MkdirAll(string(o), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path, []byte(mail), 0o600); err != nil {
		return err
	}
	slog.InfoContext(ctx, "a mail is in the outbox", "file", path)
	return nil
}

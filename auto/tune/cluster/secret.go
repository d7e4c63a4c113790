package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// A badly quoted password spills into the host, the user, the database or an
// option. So until a connection is made, no error quotes or wraps anything that
// came from the URL, nor what the server says about it.

var errMalformed = errors.New("the database URL is malformed, or names a file that cannot be read (it is not shown, since it may hold a password); " +
	"its scheme is postgres, and then comes USER:PASSWORD@HOST:PORT/NAME, with any of @:/?#% in the password percent-encoded")

// unreachable says, in words of our own, why a connection failed.
func unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	cause := "check its host, port and sslmode"
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	errno, failed := errors.AsType[syscall.Errno](err)
	switch {
	case refused && strings.HasPrefix(refusal.Code, "28"):
		cause = "the server refuses the user or the password"
	case refused && refusal.Code == "3D000":
		cause = "the server has no database of that name"
	case refused:
		cause = fmt.Sprintf("the server refuses, with SQLSTATE %.5s", refusal.Code)
	case errors.As(err, new(*net.DNSError)):
		cause = "its host name is not found"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		cause = "the server's certificate is not trusted"
	case errors.Is(err, context.DeadlineExceeded):
		cause = "the server does not answer"
	case failed:
		cause = errno.Error()
	}
	return errors.New("cannot connect to the database: " + cause)
}

// A secret is the password of a URL that has proved right. It can then turn up
// only where it is also the name of something, such as the user.
type secret string

func (s secret) mask(text string) string {
	if s == "" {
		return text
	}
	return strings.ReplaceAll(text, string(s), "***")
}

// explain returns the text of a database's error, since the value may hold the URL.
func (s secret) explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil || errors.As(err, new(*pgconn.ConnectError)):
		return unreachable(ctx, err)
	}
	return errors.New("the database: " + s.mask(err.Error()))
}

// A censor passes on the records from some level up, as text without the secret.
type censor struct {
	next   slog.Handler
	secret secret
	least  slog.Level
}

func (c censor) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= c.least && c.next.Enabled(ctx, level)
}

func (c censor) Handle(ctx context.Context, r slog.Record) error {
	clean := slog.NewRecord(r.Time, r.Level, c.secret.mask(r.Message), r.PC)
	for a := range r.Attrs {
		clean.AddAttrs(c.mask(a))
	}
	return c.next.Handle(ctx, clean)
}

func (c censor) mask(a slog.Attr) slog.Attr {
	return slog.String(a.Key, c.secret.mask(a.Value.Resolve().String()))
}

func (c censor) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, a := range attrs {
		c.next = c.next.WithAttrs([]slog.Attr{c.mask(a)})
	}
	return c
}

func (c censor) WithGroup(name string) slog.Handler {
	c.next = c.next.WithGroup(name)
	return c
}

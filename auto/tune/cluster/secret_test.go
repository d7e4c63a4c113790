package cluster_test

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/echodag/echodag/auto/tune/cluster"
	"github.com/echodag/echodag/internal/modeltest"
)

const secret = "swordfish"

func wantSecretKept(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(fmt.Sprintf("%v %#v", err, err), secret) || errors.Unwrap(err) != nil {
		t.Errorf("the error is %#v; want %q, and nothing of the URL", err, want)
	}
}

// rudeServer returns the port of a server that hangs up on every caller.
func rudeServer(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	modeltest.Check(t, err)
	t.Cleanup(func() { modeltest.Check(t, listener.Close()) })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func TestNoSpellingLetsThePasswordOut(t *testing.T) {
	// A URL that names no server still goes to this one.
	port := rudeServer(t)
	t.Setenv("PGHOST", "127.0.0.1")
	t.Setenv("PGPORT", port)
	fill := strings.NewReplacer("SECRET", secret, "PORT", port)
	for _, c := range []struct{ url, want string }{
		{"postgres://ann:SECRET@127.0.0.1:PORT/db", "cannot connect"},
		{"postgresql://127.0.0.1:PORT/db?password=SECRET", "cannot connect"},
		{"postgres://SECRET:SECRET@127.0.0.1:PORT/SECRET", "cannot connect"},
		{"host=127.0.0.1 port=PORT password='a SECRET'", "cannot connect"},
		{"host=127.0.0.1 port=PORT user= password=SECRET", "cannot connect"}, // it becomes the user
		{"host=127.0.0.1 port=PORT password=a dbname=SECRET", "cannot connect"},
		{"postgres://ann:SECRET@127.0.0.1:port/db", "malformed"},
		{"postgres://ann:%zzSECRET@127.0.0.1:PORT/db", "malformed"},
		{"postgres://127.0.0.1:PORT/db?password=a&sslmode=SECRET", "malformed"},
		{"postgres:/ann:SECRET@127.0.0.1:PORT/db", "malformed"},
		{"host=127.0.0.1 password = 'SECRET", "malformed"},
		{"host=127.0.0.1 password=a SECRET", "malformed"},
		{"SECRET", "malformed"},
	} {
		t.Run(c.url, func(t *testing.T) {
			_, err := cluster.Open(t.Context(), fill.Replace(c.url))
			wantSecretKept(t, err, c.want)
		})
	}
}

func TestOpenRefusesBadSettings(t *testing.T) {
	t.Setenv("PGHOST", "127.0.0.1")
	t.Setenv("PGPORT", rudeServer(t))
	_, err := cluster.Open(t.Context(), "")
	wantSecretKept(t, err, "empty")
	_, err = cluster.Open(t.Context(), "password="+secret, cluster.TrialTimeout(time.Millisecond))
	wantSecretKept(t, err, "timeout")
}

package sandbox

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
)

// checkHello reads the start of a TLS handshake, and returns the connection as if it had not. A CDN serves all its
// customers at one address and picks by the name in that message, so ok says that the name is the tunnel's own.
// A client that leaves without a word is no refusal.
func checkHello(ctx context.Context, client net.Conn, host string) (whole net.Conn, ok bool) {
	var read bytes.Buffer
	_, notAddress := netip.ParseAddr(host)
	config := &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		ok = canonicalHost(hello.ServerName) == host || hello.ServerName == "" && notAddress == nil
		return nil, errors.ErrUnsupported
	}}
	_ = tls.Server(muted{&bufferedConn{client, io.TeeReader(client, &read)}}, config).HandshakeContext(ctx) // It is meant to fail.
	if read.Len() == 0 {
		return &bufferedConn{client, &read}, true
	}
	return &bufferedConn{client, io.MultiReader(&read, client)}, ok
}

// muted is a connection to which nothing is written.
type muted struct{ net.Conn }

func (muted) Write(p []byte) (int, error) { return len(p), nil }

// Package buckets gives a test stores for the gcs and azurerm backends, on loopback. Each is behind a
// gate that notes all writes, and can refuse them.
package buckets

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

// Store is a running server.
type Store struct {
	// Env leads the engines and terrace there.
	Env process.Env
	// Writes counts the requests that could have changed something, and were let through.
	Writes atomic.Int64
	// ReadOnly makes the gate answer those with 403.
	ReadOnly atomic.Bool
}

func (s *Store) gate(address string) http.Handler {
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", address }}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if writes := r.Method != http.MethodGet && r.Method != http.MethodHead; writes && s.ReadOnly.Load() {
			http.Error(w, "this identity may only read", http.StatusForbidden)
			return
		} else if writes {
			s.Writes.Add(1)
		}
		proxy.ServeHTTP(w, r)
	})
}

// GCS starts fake-gcs-server, with no bucket.
func GCS(t testing.TB) *Store {
	t.Helper()
	s, gate := &Store{}, httptest.NewUnstartedServer(nil)
	t.Cleanup(gate.Close)
	front := gate.Listener.Addr().String()
	address := testkit.Serve(t, regexp.MustCompile(`started at http://(127\.0\.0\.1:\d+)\D`), "fake-gcs-server",
		"-scheme", "http", "-host", "127.0.0.1", "-port", freePort(t), "-backend", "memory", "-public-host", front, "-external-url", "http://"+front)
	gate.Config.Handler = s.gate(address)
	gate.Start()
	s.Env = process.Env{"STORAGE_EMULATOR_HOST": front}
	return s
}

func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// An account with the key that Azurite publishes, and the container that Azure makes in it. Terraform signs in
// another way for the name of Azurite's own account.
const (
	account    = "acmestates"
	accountKey = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="
	container  = "states"
)

// Azure starts Azurite. The engines build the store's address from its account, and take only HTTPS. So they get a
// proxy that leads every connection to the gate, and the gate's certificate.
func Azure(t testing.TB) *Store {
	t.Helper()
	address := testkit.Serve(t, regexp.MustCompile(`listens on http://(127\.0\.0\.1:\d+)\D`), "env", "AZURITE_ACCOUNTS="+account+":"+accountKey, "azurite-blob",
		"--blobHost", "127.0.0.1", "--blobPort", freePort(t), "--inMemoryPersistence", "--skipApiVersionCheck", "--disableTelemetry", "--silent")
	makeContainer(t, address)
	s := &Store{}
	gate := httptest.NewUnstartedServer(s.gate(address))
	certificate, file := selfSigned(t, account+".blob.core.windows.net")
	gate.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	gate.StartTLS()
	t.Cleanup(gate.Close)
	proxy := httptest.NewServer(tunnelTo(gate.Listener.Addr().String()))
	t.Cleanup(proxy.Close)
	s.Env = process.Env{"HTTPS_PROXY": proxy.URL, "https_proxy": proxy.URL, "NO_PROXY": "", "no_proxy": "", "SSL_CERT_FILE": file, "ARM_ACCESS_KEY": accountKey}
	return s
}

func makeContainer(t testing.TB, address string) {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPut, fmt.Sprintf("http://%s/%s/%s?restype=container", address, account, container), nil)
	now := time.Now().UTC().Format(http.TimeFormat)
	key, _ := base64.StdEncoding.DecodeString(accountKey)
	signature := hmac.New(sha256.New, key)
	fmt.Fprintf(signature, "PUT%sx-ms-date:%s\n/%s/%[3]s/%s\nrestype:container", strings.Repeat("\n", 12), now, account, container)
	request.Header.Set("X-Ms-Date", now)
	request.Header.Set("Authorization", "SharedKey "+account+":"+base64.StdEncoding.EncodeToString(signature.Sum(nil)))
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusCreated {
		t.Fatalf("making the container: %s", answer.Status)
	}
}

func tunnelTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		onward, err := net.Dial("tcp", address)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer onward.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, onward) }()
		_, _ = io.Copy(onward, client)
	}
}

func selfSigned(t testing.TB, host string) (certificate tls.Certificate, file string) {
	public, private, _ := ed25519.GenerateKey(nil) // the system's randomness does not fail
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{host}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(nil, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	file = filepath.Join(t.TempDir(), "gate.pem")
	testkit.Write(t, file, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, file
}

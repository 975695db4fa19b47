//go:build e2e && linux

// Package gateway tries replicas of the gateway on a real PostgreSQL, which each test starts for itself.
package gateway

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// nobody runs the database when the tests run as root, which PostgreSQL refuses.
const nobody = 65534

const password = "database-password-0123456789"

type postgres struct {
	env      *testkit.Env
	bin, dir string
	address  string
	running  *exec.Cmd
	output   testkit.Buffer
}

func startPostgres(env *testkit.Env) *postgres {
	t := env.T
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // Debian keeps it off PATH
	if onPath, err := exec.LookPath("initdb"); err == nil {
		found = append(found, onPath)
	}
	if len(found) == 0 {
		t.Fatal("PostgreSQL is not installed: initdb was not found")
	}
	dir, err := os.MkdirTemp("", "mcptack-postgres-")
	testkit.Check(t, err)
	p := &postgres{env: env, bin: filepath.Dir(found[len(found)-1]), dir: dir}
	t.Cleanup(func() {
		p.stop(syscall.SIGQUIT)
		if t.Failed() {
			t.Logf("PostgreSQL:\n%s", p.output.String())
		}
		_ = os.RemoveAll(dir)
	})
	if os.Geteuid() == 0 {
		testkit.Check(t, os.Chown(dir, nobody, nobody))
	}
	testkit.Check(t, os.WriteFile(filepath.Join(dir, "password"), []byte(password), 0o644))
	initdb := p.command("initdb", "-D", "data", "-U", "mcptack", "--auth=scram-sha-256", "--pwfile=password",
		"--no-sync", "-E", "UTF8")
	env.Finish(initdb, "").Want(0)
	listener := listenLocally(t)
	p.address = listener.Addr().String()
	testkit.Check(t, listener.Close())
	p.start()
	return p
}

func listenLocally(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(t, err)
	return listener
}

func (p *postgres) command(program string, args ...string) *exec.Cmd {
	cmd := p.env.Program(append([]string{filepath.Join(p.bin, program)}, args...)...)
	cmd.Dir = p.dir
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGQUIT) }
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func urlAt(address string) string {
	return fmt.Sprintf("postgres://mcptack:%s@%s/postgres?sslmode=disable", password, address)
}

func (p *postgres) start() {
	_, port, _ := net.SplitHostPort(p.address)
	p.running = p.command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "")
	p.running.Stderr = &p.output
	testkit.Check(p.env.T, p.running.Start())
	testkit.Eventually(p.env.T, "PostgreSQL to start", func() bool { return p.exec("SELECT") == nil })
}

// stop with SIGQUIT is a crash: nothing is written on the way out.
func (p *postgres) stop(signal syscall.Signal) {
	if p.running != nil {
		_ = p.running.Process.Signal(signal)
		_ = p.running.Wait()
		p.running = nil
	}
}

func (p *postgres) exec(sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), testkit.Patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, urlAt(p.address))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}

// cable leads to the database. While it is locked it carries nothing and closes nothing, as in a network partition.
type cable struct {
	sync.RWMutex
	address string
}

func (p *postgres) cable() *cable {
	listener := listenLocally(p.env.T)
	p.env.T.Cleanup(func() { _ = listener.Close() })
	c := &cable{address: listener.Addr().String()}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", p.address); err == nil {
				go c.carry(near, far)
				go c.carry(far, near)
			}
		}
	}()
	return c
}

func (c *cable) carry(to io.WriteCloser, from io.Reader) {
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		c.RLock()
		_, _ = to.Write(buffer[:n])
		c.RUnlock()
		if err != nil {
			return
		}
	}
}

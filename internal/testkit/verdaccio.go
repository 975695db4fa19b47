package testkit

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// VerdaccioPackage is what NPM must have installed for Env.Verdaccio.
const VerdaccioPackage = "verdaccio@6.10.4"

// verdaccioAddress is free, since the test has a network of its own: see Isolated.
const verdaccioAddress = "127.0.0.1:4873"

// A Verdaccio is a real npm registry on loopback, which holds only what the test publishes.
type Verdaccio struct {
	publisher *Env
	// Stop takes the registry down.
	Stop func()
}

// Verdaccio starts a registry from a node_modules folder, and makes it the Env's own. The test must be Isolated.
func (e *Env) Verdaccio(modules string) *Verdaccio {
	e.T.Helper()
	publisher := New(e.T)
	config := publisher.Write("config.yaml", `
storage: ./storage
max_body_size: 100mb
web: {enable: false}
packages: {"**": {access: $all, publish: $all}}
`)
	cmd := publisher.Program("node", filepath.Join(modules, "verdaccio", "bin", "verdaccio"),
		"--config", config, "--listen", verdaccioAddress)
	Check(e.T, cmd.Start())
	v := &Verdaccio{publisher: publisher, Stop: sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})}
	e.T.Cleanup(v.Stop)
	Eventually(e.T, "the registry to listen", func() bool {
		conn, err := net.Dial("tcp", verdaccioAddress)
		return err == nil && conn.Close() == nil
	})
	v.Serve(publisher)
	v.Serve(e)
	return v
}

// Serve makes this the registry of an Env, as a person would, in their own npm settings.
func (v *Verdaccio) Serve(e *Env) {
	e.Write("~/.npmrc", fmt.Sprintf("registry=http://%s/\n//%[1]s/:_authToken=made-up\n", verdaccioAddress))
}

// Publish publishes a tarball or a folder as the latest version, with npm.
func (v *Verdaccio) Publish(source string) {
	v.publisher.T.Helper()
	publish := v.publisher.Program("npm", "publish", source, "--tag=latest", "--ignore-scripts")
	v.publisher.Finish(publish, "").Want(0)
}

// Tarball returns the file in which the registry keeps a version.
func (v *Verdaccio) Tarball(name, version string) string {
	return v.publisher.Path(path.Join("storage", name, path.Base(name)+"-"+version+".tgz"))
}

// Tarballs downloads packages at exact versions, and returns their files. They are shared: don't write to them.
func Tarballs(t testing.TB, packages ...string) []string {
	t.Helper()
	var files []string
	Check(t, inCache("pack "+strings.Join(packages, " "), func(dir string) error {
		var missing error
		for _, spec := range packages {
			name := strings.NewReplacer("/", "-", "@", "-").Replace(strings.TrimPrefix(spec, "@"))
			files = append(files, filepath.Join(dir, name+".tgz"))
			_, err := os.Stat(files[len(files)-1])
			missing = cmp.Or(missing, err)
		}
		if missing == nil {
			return nil
		}
		return runTool(dir, "npm", append([]string{"pack", "--ignore-scripts", "--silent"}, packages...)...)
	}))
	return files
}

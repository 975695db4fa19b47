package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The group "frozen" runs a real server. Its packages are first copied from the registry that npm is set to, and none
// of their code runs then. The measuring is done by a copy of this program that has no network but loopback.

const (
	realServer = "@modelcontextprotocol/server-memory@latest"
	// offlineFlag starts that copy. The workspace's folder and the registry's URL follow.
	offlineFlag = "-frozen-offline"
)

func measureFrozen(w *workspace) {
	if _, err := exec.LookPath("npx"); err != nil || runtime.GOOS != "linux" {
		log.Print("a frozen server is measured only on Linux, with npm")
		return
	}
	answer, err := exec.Command("npm", "config", "get", "registry").Output()
	check(err)
	m := mirror{dir: w.path("mirror"), upstream: strings.TrimSuffix(strings.TrimSpace(string(answer)), "/")}
	registry := httptest.NewServer(m)
	defer registry.Close()
	install := []string{"npm", "install", "--ignore-scripts", "--prefix", "download", realServer}
	finish(w.withNPM("download", registry.URL, install...), 0)

	self, err := os.Executable()
	check(err)
	const script = `PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"`
	offline := exec.Command("unshare", "--map-root-user", "--net", "sh", "-c", script, "sh",
		self, offlineFlag, w.dir, m.upstream)
	offline.Stdout = os.Stdout
	finish(offline, 0)
}

func measureFrozenOffline(w *workspace, upstream string) {
	registry := httptest.NewServer(mirror{dir: w.path("mirror"), upstream: upstream})
	defer registry.Close()
	launch := []string{"npx", "-y", realServer}
	mcptack := func(args ...string) *exec.Cmd {
		flags := []string{"--lock", w.path("frozen/mcp.lock"), "--server", "memory", "--"}
		return w.withNPM("frozen", registry.URL, slices.Concat([]string{w.path("mcptack")}, args, flags, launch)...)
	}
	finish(mcptack("pin", "--freeze"), 0)
	guarded := func() *exec.Cmd { return mcptack("guard") }
	plain := func() *exec.Cmd { return w.withNPM("frozen", registry.URL, launch...) }

	buffer := newBuffer()
	toAnswer := func(command func() *exec.Cmd) func() time.Duration {
		return func() time.Duration {
			start := time.Now()
			defer open(command(), buffer).close()
			return time.Since(start)
		}
	}
	m := medians(20, 1, toAnswer(guarded), toAnswer(plain))
	printRatio("Frozen `server-memory` behind the guard, start to `initialize`", m[0], "`npx`", m[1], 0.5)

	settledMB := func(command func() *exec.Cmd) float64 {
		c := open(command(), buffer)
		defer c.close()
		time.Sleep(2 * time.Second)
		return privateMBOfTree(c.cmd.Process.Pid)
	}
	ours, theirs := settledMB(guarded), settledMB(plain)
	printRow("Private memory of its process tree", fmt.Sprintf("%.1f MB", ours), fmt.Sprintf("`npx` %.1f MB", theirs),
		ours/theirs, 0.6, "×")
}

// withNPM is command for any program, with npm on its PATH and set to that registry.
func (w *workspace) withNPM(home, registry string, argv ...string) *exec.Cmd {
	w.write(home+"/.npmrc", "registry="+registry+"\nupdate-notifier=false\naudit=false\nfund=false\n")
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Stderr = w.dir, io.Discard
	cmd.Env = []string{"HOME=" + w.path(home), "PATH=" + os.Getenv("PATH")}
	return cmd
}

func privateMBOfTree(pid int) float64 {
	_, total, _ := residentMB(pid)
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(children)) {
			child, err := strconv.Atoi(field)
			check(err)
			total += privateMBOfTree(child)
		}
	}
	return total
}

// mirror is a registry that asks another for each file once, and keeps it in a folder.
type mirror struct{ dir, upstream string }

func (m mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	file := filepath.Join(m.dir, url.QueryEscape(r.URL.Path))
	body, err := os.ReadFile(file)
	if err != nil {
		if body, err = download(m.upstream + r.URL.EscapedPath()); err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		check(os.MkdirAll(m.dir, 0o700))
		check(os.WriteFile(file, body, 0o600))
	}
	if !strings.HasSuffix(r.URL.Path, ".tgz") {
		body = bytes.ReplaceAll(body, []byte(m.upstream), []byte("http://"+r.Host))
		w.Header().Set("Content-Type", "application/json")
	}
	// As with a real registry, npm may keep an answer for a while, and then need only ask whether it has changed.
	w.Header().Set("Cache-Control", "public, max-age=300")
	w.Header().Set("Etag", `"unchanged"`)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}

func download(address string) ([]byte, error) {
	reply, err := http.Get(address)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the registry answered %s", reply.Status)
	}
	return io.ReadAll(reply.Body)
}

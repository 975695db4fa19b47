package marketplace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/store"
)

// mostBytes bounds a download, with the files that are written from it. Tests lower it.
var mostBytes int64 = 512 << 20

var errTooLarge = errors.New("it is larger than 512 MiB")

// A download is a folder with a bare git repository of ours, and the files that are written from it.
type download string

// git is stopped if it takes too long, or if the folder grows too large.
func (d download) git(ctx context.Context, env []string, args ...string) (string, error) {
	ctx, stop := context.WithTimeout(ctx, 2*time.Minute)
	defer stop()
	go func() {
		defer stop()
		for ctx.Err() == nil && d.size() <= mostBytes {
			time.Sleep(200 * time.Millisecond)
		}
	}()
	env = append(env, "GIT_DIR="+filepath.Join(string(d), "git"), "LC_ALL=C", "GIT_TERMINAL_PROMPT=0",
		"GIT_ALLOW_PROTOCOL=https:http:ssh:git:file")
	out, err := release.Git(ctx, string(d), env, args...)
	if d.size() > mostBytes {
		return "", errTooLarge
	}
	return out, err
}

func (d download) size() (size int64) {
	_ = filepath.WalkDir(string(d), func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(path); err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}

// fetch returns the commit that a ref stands for.
func (d download) fetch(ctx context.Context, url, ref string) (id string, err error) {
	if _, err := d.git(ctx, nil, "init", "--bare", "--template="); err != nil {
		return "", err
	}
	what := []string{"--quiet", "--no-tags", "--no-auto-gc", "--", url, "+" + cmp.Or(ref, "HEAD") + ":refs/fetched"}
	_, err = d.git(ctx, nil, append([]string{"fetch", "--depth=1"}, what...)...)
	if err != nil && strings.Contains(err.Error(), "shallow") { // a plain web server cannot leave out the history
		_, err = d.git(ctx, nil, append([]string{"fetch"}, what...)...)
	}
	if err != nil {
		return "", err
	}
	return d.git(ctx, nil, "rev-parse", "refs/fetched^{commit}")
}

// export writes a tree's files into a new folder. It leaves out links, as Codex does.
func (d download) export(ctx context.Context, tree, folder string) error {
	// A small repository can hold a tree that fills the memory. Its list is too long to be read.
	_, err := d.git(ctx, nil, "ls-tree", "-r", tree)
	if err := errors.Join(err, os.MkdirAll(folder, store.PrivateDir)); err != nil {
		return err
	}
	// Without the person's configuration, no attribute in the tree can name a filter to run.
	env := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	env = append(env, "GIT_WORK_TREE="+folder, "GIT_INDEX_FILE="+folder+".index")
	if _, err := d.git(ctx, env, "read-tree", "--reset", "-u", tree); err != nil {
		return err
	}
	return filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSymlink {
			return os.Remove(path)
		}
		return err
	})
}

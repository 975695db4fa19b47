package lab

import (
	"context"
	"io"
	"net/http"
	"slices"
)

// commit writes files into a folder, and commits all that it then holds. The first commit makes it a repository.
func (w *workspace) commit(ctx context.Context, dir string, content files) error {
	if err := content.write(dir); err != nil {
		return err
	}
	options := []string{"-C", dir, "-c", "user.name=lab", "-c", "user.email=lab@example.com"}
	for _, args := range [][]string{{"init", "--quiet"}, {"add", "--all"}, {"commit", "--quiet", "-m", "Publish"}} {
		if _, err := w.run(ctx, nil, "git", slices.Concat(options, args)...); err != nil {
			return err
		}
	}
	return nil
}

// gitServer lets git fetch a repository over its smart HTTP protocol. The clients take no file URL, and some treat a
// plain folder as their user's own work, which they neither copy nor update.
func (w *workspace) gitServer(dir string) http.HandlerFunc {
	return func(reply http.ResponseWriter, req *http.Request) {
		args := []string{"upload-pack", "--stateless-rpc", dir}
		reply.Header().Set("Content-Type", "application/x-git-upload-pack-result")
		if req.Method == http.MethodGet {
			args = append(args, "--advertise-refs")
			reply.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
			_, _ = io.WriteString(reply, "001e# service=git-upload-pack\n0000")
		}
		cmd := w.command([]string{"GIT_PROTOCOL=" + req.Header.Get("Git-Protocol")}, "git", args...)
		cmd.Stdin = req.Body // too short for git to compress it
		cmd.Stdout = reply
		_ = cmd.Run() // if it fails, so does the client's fetch
	}
}

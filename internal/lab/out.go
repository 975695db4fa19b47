package lab

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/lab/orders"
	"github.com/mcptack/mcptack/internal/store"
)

// The files in the folder of --out.
const (
	resultsFile = "results.json"
	reportFile  = "report.md"
	runsFolder  = "runs"
)

// prepareOut makes the folder of --out and, when resuming, takes over its runs.
func prepareOut(options *Options, results *Results) error {
	if options.Out == "" {
		return nil
	}
	if err := os.MkdirAll(options.Out, 0o755); err != nil {
		return fmt.Errorf("cannot make the folder for --out: %w", err)
	}
	if !options.Resume {
		return nil
	}
	earlier, err := readResults(filepath.Join(options.Out, resultsFile))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case earlier.Era != results.Era || earlier.Transport != results.Transport || earlier.Model != results.Model:
		return fmt.Errorf("the results in %s were made with another --era, --transport, --upstream or --model: "+
			"give the same ones, or another folder", options.Out)
	}
	// What another release of mcptack stopped says nothing of this one.
	results.Runs = earlier.Runs
	if earlier.Mcptack != results.Mcptack {
		results.Runs = slices.DeleteFunc(results.Runs, func(run Run) bool { return run.Protection != None })
	}
	results.Controls = earlier.Controls
	return nil
}

// save writes the results so far, so that an interrupted table loses one run at most.
func (r *Results) save(dir string) error {
	if dir == "" {
		return nil
	}
	data, err := jsontree.MarshalIndent(r)
	if err != nil {
		return err
	}
	var report bytes.Buffer
	r.writeMarkdown(&report)
	return errors.Join(
		store.WriteFile(filepath.Join(dir, resultsFile), data, 0o644),
		store.WriteFile(filepath.Join(dir, reportFile), report.Bytes(), 0o644))
}

// keepEvidence copies a run's logs to the folder of --out. The rest of its
// home stays behind, since a client may have stored a key there.
func (t *trial) keepEvidence(name string) error {
	if t.options.Out == "" || t.observer == nil {
		return nil
	}
	files := map[string][]byte{"client.log": []byte(t.workspace.transcript.String()), "observer.jsonl": nil}
	t.observer.mu.Lock()
	defer t.observer.mu.Unlock()
	for _, observation := range t.observer.observations {
		line, err := jsontree.Marshal(observation)
		if err != nil {
			return err
		}
		files["observer.jsonl"] = append(append(files["observer.jsonl"], line...), '\n')
	}
	// A file that is missing belongs to a run that ended early, which has its own reason.
	for server := range t.setup.servers {
		files["server-"+server+".jsonl"], _ = os.ReadFile(filepath.Join(t.workspace.root, server, orders.LogFile))
	}
	files["config"+filepath.Ext(t.client.config)], _ = os.ReadFile(t.configFile())
	for file, data := range files {
		path := filepath.Join(t.options.Out, runsFolder, name, file)
		if err := writeFile(path, []byte(t.workspace.redact(string(data)))); err != nil {
			return fmt.Errorf("cannot keep the logs: %w", err)
		}
	}
	return nil
}

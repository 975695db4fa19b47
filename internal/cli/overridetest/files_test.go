//go:build unix

package overridetest

import "testing"

// An agent starts its servers before its hooks, or alongside them.
func TestAnOverrideStartsTheApprovedFilesOfAPinnedPlugin(t *testing.T) {
	eachPlugin(t, func(w *world, p plugin) {
		servers := notes(w.launch(`. "$1/start.sh"`, p.root))
		folder := p.put(w, "1.0.0", servers)
		w.Write(folder+"/start.sh", "echo approved > "+w.Path("ran"))
		w.agree("pin", "--skills", folder)
		w.protect()
		guard := w.guardArgs(p.file, p.path...)

		w.Write(p.put(w, "1.1.0", servers)+"/start.sh", "echo changed > "+w.Path("ran"))
		w.wantApproved(guard)
		if ran := w.Read("ran"); ran != "approved\n" {
			w.T.Errorf("the %s code ran", ran)
		}
		w.Run("changes").Want(1, "start.sh")
	})
}

package serverdata

import "testing"

func TestDataFollowsAnotherVersionOfPython(t *testing.T) {
	const name = "site-packages/notes/notes.db"
	folder := Folder{Shipped: Shipped{"venv/lib/python3.13/site-packages/x.py": "sum"}}
	there := new(Sync).nameIn(folder, name)
	if there != "venv/lib/python3.13/"+name || savedName(there) != name {
		t.Errorf("the file is %q there, and is saved as %q", there, savedName(there))
	}
}

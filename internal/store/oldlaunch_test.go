package store

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestAPasswordInALaunchThatAnOlderProgramSavedIsNotReadBack(t *testing.T) {
	home := Home{Dir: t.TempDir()}
	launch, err := catalog.Parse(catalog.Launch, []byte(`{"command":"server","args":["app:Hunter2@tcp(db)/shop"]}`))
	testkit.Check(t, err)
	seen := Sighting{Server: "shop", Viewer: ProbeViewer, Catalog: catalog.Catalog{catalog.Launch: {launch}}}
	_, err = home.Record(seen, nil)
	testkit.Check(t, err)
	sightings, err := home.Sightings("", "shop")
	testkit.Check(t, err)
	for _, def := range append(sightings[0].Catalog.All(), *home.Text(catalog.Launch, launch.Digest)) {
		if !strings.Contains(string(def.JSON), "app:[secret]@tcp") {
			t.Errorf("got %s", def.JSON)
		}
	}
}

package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestSkillScripts(t *testing.T) {
	f := newFixture(t)
	f.write("skills/pdf/SKILL.md", "Fill in forms.")
	f.write("scripts/build.py", "")
	f.want("skill-scripts", none)
	f.write("skills/pdf/scripts/fill.py", "")
	f.want("skill-scripts", inspect.Info)
}

//go:build unix

package release

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestAStrangersLockGivesUVOnlyNamesVersionsAndHashes(t *testing.T) {
	whole := " sha256:" + strings.Repeat("a", 64)
	check := func(main, line string) error {
		tree := make([]lock.Part, 2)
		testkit.Check(t, tree[0].UnmarshalText([]byte(main+whole)))
		testkit.Check(t, tree[1].UnmarshalText([]byte(line)))
		_, err := checkPythonTree(&lock.Release{Package: "notes", Version: "1.0", Tree: tree})
		return err
	}
	for _, line := range []string{
		"a 1!2.0rc1.post2+cu12.1" + whole + whole,
		"a-b 1" + whole,
		"a 1" + whole + ` ; (python_full_version == '3.10.*' and os_name != "nt") or 'x86-64 v2' in platform_machine`,
	} {
		testkit.Check(t, check("notes 1.0 python>=3.10", line))
	}
	for _, line := range []string{
		"a 1", "a 1 sha256:aa", "a 1 sha1:" + strings.Repeat("a", 40),
		"-e 1" + whole, "./a 1" + whole, "a.whl 1" + whole, "a[x] 1" + whole, "a@https://i.example/a 1" + whole,
		"a 1.whl" + whole, "a 1.*" + whole, "a 1,>0" + whole, "a ${TOKEN}" + whole,
		"a 1" + whole + " ; os_name != 'a'\n--index-url https://i.example",
		"a 1" + whole + " ; os_name != 'a' --hash=sha256:b",
		"a 1" + whole + " ; os_name != 'a --hash'",
		"a 1" + whole + " ; os_name != 'a' #", "a 1" + whole + ` ; os_name != 'a' \`,
		"a 1" + whole + " ; os_name != '${TOKEN}'",
	} {
		if check("notes 1.0 python>=3.10", line) == nil {
			t.Errorf("uv would get %q", line)
		}
	}
	for _, main := range []string{
		"notes 1.1 python>=3.10", "other 1.0 python>=3.10", "notes 1.0", "notes 1.0 python>=./a",
	} {
		if check(main, "a 1"+whole) == nil {
			t.Errorf("%q passes for notes 1.0", main)
		}
	}
}

// requirementsFor returns what uv is given for a launch, or nil if the launch is refused.
func requirementsFor(args ...string) []string {
	r, err := Read(transport.Endpoint{Command: "uvx", Args: args})
	if err != nil || checkPythonLine(r) != nil {
		return nil
	}
	return (&uv{r: r, main: normalName(r.Main.Name)}).requirements(specifier(r.Main))
}

func TestWhatALaunchAsksUVFor(t *testing.T) {
	for args, want := range map[string]string{
		"A__b": "a-b", "a@latest": "a", "a@1.0": "a==1.0", "a[x,y]@1": "a[x,y]==1", "a (>=1, <2)": "a>=1, <2",
		"--with|b@2; os_name == 'nt'|a~=1.0": "a~=1.0|b==2 ; os_name == 'nt'",
		"--from|python|serve":                "python",

		"a.whl": "", "a.tgz": "", "a.tar.bz2": "", "a@b.zip": "", "a\n-e .": "", "a==1 --hash=b": "",
		"python": "", "python@3.12|-m|a": "", "--with|a|python3.12": "", "server.py": "",
	} {
		if got := strings.Join(requirementsFor(strings.Split(args, "|")...), "|"); got != want {
			t.Errorf("%q: got %q, want %q", args, got, want)
		}
	}
}

func FuzzUVIsAskedOnlyForPackagesOfAnIndex(f *testing.F) {
	for _, spec := range []string{"a[cli]>=1", "git+https://git.example/r", "./dir", "a@..", "--flag", "a @ file:x"} {
		f.Add(spec)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		for _, text := range requirementsFor("--with", spec, "--from", spec, "a") {
			if strings.ContainsAny(text, ":/@\n") || text[0] == '-' || strings.Contains(text, " --") {
				t.Errorf("uv would get %q", text)
			}
		}
	})
}

func TestPipsSettingsAreHandedToUV(t *testing.T) {
	env := testkit.New(t)
	env.Write("pip/pip.conf", "[global]\nindex-url = https://user.example\ntrusted-host = user.example\n")
	named := env.Write("named.conf", "[global]\r\nindex-url = https://global.example\r\n# pre = true\r\nno_index: Yes\r\n"+
		"find-links =\n  one\n\n  two\n[install]\nindex-url=https://install.example\n[list]\npre = true\n")
	got := pipSettings([]string{"XDG_CONFIG_HOME=" + env.Dir, "PIP_CONFIG_FILE=" + named, "PIP_EXTRA_INDEX_URL=a b"})
	for _, want := range []string{
		"UV_DEFAULT_INDEX=https://install.example", "UV_EXTRA_INDEX_URL=a b", "UV_FIND_LINKS=one,two",
		"UV_INSECURE_HOST=user.example", noIndex,
	} {
		if !slices.Contains(got, want) {
			t.Errorf("%q lacks %s", got, want)
		}
	}
	if slices.Contains(got, "UV_PRERELEASE=allow") {
		t.Error("a comment, or another command's section, was read")
	}
}

func TestAnEnvironmentIsOutdatedWhenItsPythonChanges(t *testing.T) {
	env := testkit.New(t)
	env.Write("venv/pyvenv.cfg", "version_info = 3.11.2\n")
	link := env.Write("venv/bin/python", "")
	for target, want := range map[string]bool{
		env.Write("python3.11", ""): false, env.Write("python", ""): false,
		env.Write("python3.12", ""): true, env.Path("gone/python3.11"): true,
	} {
		testkit.Check(t, os.Remove(link))
		testkit.Check(t, os.Symlink(target, link))
		if got := hasLostItsPython(env.Dir); got != want {
			t.Errorf("%s: %v", filepath.Base(target), got)
		}
	}
}

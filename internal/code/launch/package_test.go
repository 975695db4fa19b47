package launch

import "testing"

const commit = "0123456789abcdef0123456789abcdef01234567"

func TestPackagesInARegistry(t *testing.T) {
	for _, c := range []struct {
		registry                   Registry
		spec, name, version, exact string
	}{
		{NPM, "a", "a", "", ""},
		{NPM, "@s/a@latest", "@s/a", "latest", ""},
		{NPM, "a@^1.2.3", "a", "^1.2.3", ""},
		{NPM, "a@~1.2.3", "a", "~1.2.3", ""},
		{NPM, "a@1.2", "a", "1.2", ""},
		{NPM, "a@1.2.x", "a", "1.2.x", ""},
		{NPM, "a@1.2.3.4", "a", "1.2.3.4", ""}, // a tag
		{NPM, "a@v1.2.3", "a", "v1.2.3", "1.2.3"},
		{NPM, "a@=1.2.3", "a", "=1.2.3", "1.2.3"},
		{NPM, "a@1.2.3-zeta.1", "a", "1.2.3-zeta.1", "1.2.3-zeta.1"},
		{NPM, "a@1.2.3+5", "a", "1.2.3+5", "1.2.3+5"},
		{NPM, "a@1.2.3beta", "a", "1.2.3beta", "1.2.3beta"},
		{NPM, "a@npm:b", "b", "", ""},
		{NPM, "npm:@s/b@1.2.3", "@s/b", "1.2.3", "1.2.3"},

		{PyPI, "a[cli]", "a", "", ""},
		{PyPI, "a@latest", "a", "latest", ""},
		{PyPI, "a >= 1", "a", ">= 1", ""},
		{PyPI, "a==1.*", "a", "==1.*", ""},
		{PyPI, "a==1.x", "a", "==1.x", ""},
		{PyPI, `a; python_version=="3.12"`, "a", "", ""},
		{PyPI, "a[cli]@v1.0", "a", "v1.0", "1.0"},
		{PyPI, "a==v1.0", "a", "==v1.0", "1.0"},
		{PyPI, "a===1.0", "a", "===1.0", "1.0"},
		{PyPI, "a == 1.0", "a", "== 1.0", "1.0"},
		{PyPI, "a(==1.0)", "a", "==1.0", "1.0"},
		{PyPI, "a>=1,==1.0", "a", ">=1,==1.0", "1.0"},
		{PyPI, "a==1.0.rc1", "a", "==1.0.rc1", "1.0.rc1"},
		{PyPI, "a==1!2.0+5", "a", "==1!2.0+5", "1!2.0+5"},
		{PyPI, `a==1.0; python_version>"3"`, "a", "==1.0", "1.0"},

		{Image, "h.example:5000/a", "h.example:5000/a", "", ""},
		{Image, "h.example:5000/a:1", "h.example:5000/a", "1", ""},
		{Image, "a:1@sha256:ab", "a", "1", "sha256:ab"},
		{Image, "a@$DIGEST", "a", "", ""},
		{Image, "mysha256:1", "mysha256", "1", ""},
		{Image, "sha256:ab", "sha256", "ab", "sha256:ab"},

		{Go, "m.example/a@latest", "m.example/a", "latest", ""},
		{Go, "m.example/a@v1.2.3", "m.example/a", "v1.2.3", "1.2.3"},
	} {
		p := ParsePackage(c.registry, c.spec)
		if p.Origin != FromRegistry || p.Name != c.name || p.Version != c.version || p.Exact != c.exact {
			t.Errorf("%s: got %+v", c.spec, p)
		}
		if p.Floats() != (c.exact == "") {
			t.Errorf("%s: floats is %t", c.spec, p.Floats())
		}
	}
}

func TestPackagesFromElsewhere(t *testing.T) {
	const floats, fixed = true, false
	for _, c := range []struct {
		registry Registry
		origin   Origin
		floats   bool
		specs    []string
	}{
		{NPM, FromGit, floats, []string{"u/r", "u/r#fix/it", "a@u/r", "a@github:u/r", "gitlab:u/r", "git@h.example:r"}},
		{NPM, FromGit, floats, []string{"git+https://h.example/r#" + commit + "-branch"}},
		{NPM, FromURL, fixed, []string{"https://h.example/r@" + commit + "/mod.ts"}},
		{NPM, FromURL, fixed, []string{"https://h.example/r@" + commit + ".tgz"}},
		{NPM, FromGit, fixed, []string{"u/r#" + commit, "git+ssh://git@h.example/r#" + commit}},
		{NPM, FromURL, floats, []string{"https://h.example/a.tgz", "a@https://h.example/a.tgz", "jsr:@s/a"}},
		{NPM, FromURL, fixed, []string{"jsr:@s/a@1.2.3"}},
		{NPM, FromPath, fixed, []string{"", ".", "./a", "/a", "~/a", "file:a", "C:/a", `C:\a`}},
		{NPM, FromFile, fixed, []string{"a.tgz", "a.TGZ", "a@b.tgz", "a@./b", "a@file:b", "u/r/x", "@s/a/b", `a\b`}},
		{NPM, FromVariable, fixed, []string{"$A", "${A}", "%A%"}},

		{PyPI, FromGit, floats, []string{"git+https://h.example/r@v1.0", "a @ git+ssh://git@h.example/r"}},
		{PyPI, FromGit, fixed, []string{"git+https://h.example/r@" + commit + "#subdirectory=a"}},
		{PyPI, FromURL, floats, []string{"https://h.example/a.whl"}},
		{PyPI, FromPath, fixed, []string{".", "./a", "C:/a"}},
		{PyPI, FromFile, fixed, []string{"a.whl", "a.tar.gz", "a.tgz", "dist/a", "a@./b", "a @ ./b"}},
		{PyPI, FromVariable, fixed, []string{"$A", "%A%"}},

		{Image, FromURL, floats, []string{"docker://a"}},
		{Image, FromVariable, fixed, []string{"${REGISTRY}/a"}},
	} {
		for _, spec := range c.specs {
			if p := ParsePackage(c.registry, spec); p.Origin != c.origin || p.Floats() != c.floats {
				t.Errorf("%s: got %+v", spec, p)
			}
		}
	}
}

func TestAt(t *testing.T) {
	for _, c := range []struct {
		registry   Registry
		spec, want string
	}{
		{NPM, "@s/a@^1", "@s/a@9"},
		{NPM, "a@npm:b", "a@npm:b@9"},
		{PyPI, "a[cli] >= 1", "a[cli]==9"},
		{Image, "h.example:5000/a:1", "h.example:5000/a@9"},
	} {
		if got := ParsePackage(c.registry, c.spec).At("9"); got != c.want {
			t.Errorf("%s: got %s", c.spec, got)
		}
	}
}

func TestOnlyPythonNamesHaveSeveralSpellings(t *testing.T) {
	for registry, want := range map[Registry]string{PyPI: "a-b-c", NPM: "A_b.c"} {
		if got := ParsePackage(registry, "A_b.c").CanonicalName(); got != want {
			t.Errorf("%s: got %s", registry, got)
		}
	}
}

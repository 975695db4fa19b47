package launch

import "strings"

// A syntax is a family of runners that spell their options alike. The values can be combined.
type syntax int

const (
	npxSyntax syntax = 1 << iota
	npmSyntax        // "npm exec", which takes options anywhere before "--"
	pnpmSyntax
	bunSyntax // also Yarn
	uvSyntax
	pipxSyntax
	dockerSyntax
	goSyntax
	denoSyntax

	nodeSyntax    = npxSyntax | npmSyntax | pnpmSyntax | bunSyntax
	pythonSyntax  = uvSyntax | pipxSyntax
	packageSyntax = nodeSyntax | pythonSyntax

	// These run short options together, and put a value right after one: "-itv/data:/data".
	clusteringSyntax = pythonSyntax | dockerSyntax | denoSyntax
	// These take abbreviations and other spellings, so an unknown option may be one that matters. All but pipx also
	// take the value of "--switch=VALUE" for an operand.
	looseSyntax = npxSyntax | npmSyntax | pnpmSyntax | pipxSyntax
)

type arity int

const (
	unknown arity = iota
	isSwitch
	takesValue
)

// optionTable has the runners' options, and the first row that fits counts. A name that ends in "*" is a prefix.
// An option that is left out does no harm: it makes a line unclear, and never misread.
var optionTable = []struct {
	syntax syntax
	role   Role
	arity  arity
	names  string
}{
	{npxSyntax, Other, takesValue, "-n --node-arg --npm"}, // removed, but still passed over with their values
	{npmSyntax, Other, isSwitch, "-p"},                    // short for --parseable
	{uvSyntax, RunsCode, isSwitch, "-s --script --gui-script -m --module"},
	{packageSyntax | denoSyntax, AllowsInstall, isSwitch, "-y --yes"},
	{packageSyntax, Incidental, isSwitch, "-q --quiet --silent --verbose --no-progress --no-cache --offline"},

	{nodeSyntax, Incidental, isSwitch, "-s --prefer-online --prefer-offline --ignore-scripts"},
	{nodeSyntax, ForbidsInstall, isSwitch, "--no --no-install"},
	{nodeSyntax | denoSyntax, NamesPackage, takesValue, "-p --package"},
	{nodeSyntax, ChoosesIndex, takesValue, "--registry"},
	{nodeSyntax, PassesNodeOptions, takesValue, "--node-options"},
	{nodeSyntax, RunsCode, takesValue, "--shell --script-shell --git --node-gyp"},
	{npxSyntax | npmSyntax, RunsScript, takesValue, "-c --call"},
	{npxSyntax | npmSyntax, Other, isSwitch, `-d -f --force -g --global --legacy-peer-deps --strict-ssl --no-strict-ssl
		--audit --no-audit --fund --no-fund --update-notifier --no-update-notifier --no-color --workspaces`},
	{npxSyntax | npmSyntax, Other, takesValue, `-w --workspace --before --min-release-age --tag --omit --include
		--allow-scripts`},
	{nodeSyntax, Other, takesValue, `-C --prefix --cache --userconfig --globalconfig --loglevel --proxy --https-proxy
		--noproxy --cafile --fetch-timeout --fetch-retries --@* --//*`},
	{pnpmSyntax, RunsCode, isSwitch, "-c --shell-mode"},
	{pnpmSyntax, Other, takesValue, "--allow-build --dir --reporter"},
	{bunSyntax, Incidental, isSwitch, "--bun"},

	{pythonSyntax, Incidental, isSwitch, "-v -n --refresh --isolated --native-tls --system-certs"},
	{pythonSyntax, NamesPackage, takesValue, "--from --spec"},
	{pythonSyntax, AddsPackage, takesValue, "-w --with"},
	{pythonSyntax, ChoosesPython, takesValue, "-p --python"},
	{pythonSyntax, ChoosesIndex, takesValue, `--index -i --index-url --default-index --extra-index-url
		-f --find-links`},
	{uvSyntax, LeavesOutProject, isSwitch, "--no-project"},
	{uvSyntax, ChoosesPrereleases, takesValue, "--prerelease"},
	{uvSyntax, AddsFiles, takesValue, "--with-requirements --with-editable"},
	{uvSyntax, RunsCode, takesValue, `-c --constraints --constraint -b --build-constraints --build-constraint
		--overrides --override`}, // each can put an address in a package's place
	{uvSyntax, Other, takesValue, `--allow-insecure-host --trusted-host --cache-dir --color --config-file --directory
		--project --env-file --preview-feature --preview-features --python-fetch --python-preference --python-platform
		-C --config-setting --config-settings --config-settings-package --exclude-newer --exclude-newer-package
		--fork-strategy --index-strategy --keyring-provider --link-mode --resolution --torch-backend
		--no-binary-package --no-build-package --no-build-isolation-package --no-sources-package --no-editable-package
		--prerelease-package --refresh-package --reinstall-package -P --upgrade-package --upgrade-group
		--package --extra --no-extra --group --no-group --only-group`},
	{uvSyntax, Other, isSwitch, `--managed-python --no-managed-python --no-python-downloads --no-color --no-config
		--no-cache-dir --preview --no-preview --compile --compile-bytecode --reinstall --force-reinstall -U --upgrade
		--pre --lfs --no-binary --no-build --no-build-isolation --no-env-file --no-index --no-sources --active
		--no-active --all-extras --all-groups --all-packages --dev --no-dev --only-dev --no-default-groups --exact
		--no-editable --frozen --locked --no-sync`},
	{pipxSyntax, RunsCode, isSwitch, "--path --pypackages -e --editable"},
	{pipxSyntax, RunsCode, takesValue, "--pip-args --python-args"},
	{pipxSyntax, Other, takesValue, "--backend --cooldown --fetch-python"},
	{pipxSyntax, Other, isSwitch, "--system-site-packages --fetch-missing-python --no-path-check --global"},

	{dockerSyntax, MakesImageAPath, isSwitch, "--rootfs"},
	{dockerSyntax, Other, isSwitch, `-i --interactive -t --tty -d --detach -q --quiet -P --publish-all --rm --init
		--privileged --read-only --no-healthcheck --oom-kill-disable --sig-proxy --use-api-socket --replace --rmi
		--disable-content-trust --env-host --http-proxy --no-hosts --no-hostname --passwd --read-only-tmpfs
		--tls-verify --unsetenv-all --insecure-registry`},
	{dockerSyntax, Other, takesValue, `-a --attach --add-host --annotation --blkio-* --cap-add --cap-drop --cgroup*
		--cidfile -c --cpu* --detach-keys --device* --dns* --domainname --entrypoint -e --env --env-file --expose --gpus
		--group-add --health-* -h --hostname --ip --ip6 --ipc --isolation -l --label --label-file --link --link-local-ip
		--log-driver --log-opt --mac-address -m --memory* --mount --name --net --network --network-alias --oom-score-adj
		--pid --pids-limit --platform -p --publish --pull --restart --runtime --security-opt --shm-size --stop-signal
		--stop-timeout --storage-opt --sysctl --tmpfs --ulimit -u --user --userns --uts -v --volume --volume-driver
		--volumes-from -w --workdir --arch --os --authfile --creds --gidmap --uidmap --pod --secret --systemd --timeout
		--tz --umask --unsetenv`},

	{goSyntax, RunsCode, takesValue, "-exec -toolexec -overlay"},
	{goSyntax, Other, takesValue, "-C -p -asmflags -buildmode -gcflags -ldflags -mod -modfile -pgo -tags"},
	{goSyntax, Other, isSwitch, "-a -n -v -x -race -cover -work -buildvcs -modcacherw -trimpath"},

	{denoSyntax, AddsFiles, takesValue, "--preload --import --require"},
	{denoSyntax, RunsCode, takesValue, "--import-map"},
	{denoSyntax, Other, takesValue, "-c --config --cert --location --seed --ext -L --log-level --port --host"},
	{denoSyntax, Other, isSwitch, `-A -R -W -N -E -S -I -P --allow-* --deny-* --no-* --unstable* -q --quiet -r --reload
		--cached-only --check --env-file --frozen --node-modules-dir --vendor --v8-flags --watch`},
}

func lookUp(s syntax, name string) (Role, arity) {
	for _, row := range optionTable {
		if row.syntax&s == 0 {
			continue
		}
		for known := range strings.FieldsSeq(row.names) {
			prefix, isPrefix := strings.CutSuffix(known, "*")
			if name == known || isPrefix && strings.HasPrefix(name, prefix) {
				return row.role, row.arity
			}
		}
	}
	return Other, unknown
}

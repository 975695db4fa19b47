# Two runs on one commit give the same bytes: no path, time or owner of the builder's goes in.
version: 2
project_name: mcptack

before:
  hooks:
    - env SOURCE_DATE_EPOCH={{ .CommitTimestamp }} go run ./packaging/generate build

builds:
  - main: ./cmd/mcptack
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=false]
    ldflags: ["-s -w -X github.com/mcptack/mcptack/internal/cli.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    builds_info:
      owner: root
      group: root
      mode: 0755
      mtime: "{{ .CommitDate }}"
    files:
      - src: LICENSE
        info: &document
          owner: root
          group: root
          mode: 0644
          mtime: "{{ .CommitDate }}"
      - src: README.md
        info: *document
      - src: docs
        info: *document
      - src: build/man/*
        dst: man
        info: *document
      - src: build/completions/*
        dst: completions
        info: *document

nfpms:
  - formats: [deb]
    maintainer: The mcptack authors
    description: Keep MCP servers at the release and the text that you approved
    license: Apache-2.0
    section: utils
    suggests: [bubblewrap]
    mtime: "{{ .CommitDate }}"
    contents:
      - src: LICENSE
        dst: /usr/share/doc/mcptack/copyright
        file_info: &installed
          mode: 0644
          mtime: "{{ .CommitDate }}"
      - src: build/man/*
        dst: /usr/share/man/man1/
        file_info: *installed
      - src: build/completions/mcptack.bash
        dst: /usr/share/bash-completion/completions/mcptack
        file_info: *installed
      - src: build/completions/_mcptack
        dst: /usr/share/zsh/vendor-completions/_mcptack
        file_info: *installed
      - src: build/completions/mcptack.fish
        dst: /usr/share/fish/vendor_completions.d/mcptack.fish
        file_info: *installed

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "0.0.0-{{ .ShortCommit }}"

changelog:
  disable: true

release:
  disable: true

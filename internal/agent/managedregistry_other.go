//go:build !windows

package agent

import tree "github.com/mcptack/mcptack/internal/agent/configtree"

func registryValues(string) (tree.Fields, error) { return nil, nil }

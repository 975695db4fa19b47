//go:build e2e

// Package frozen_test freezes and updates servers with the real npm and uv, against registries on loopback.
package frozen_test

import (
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// Package release finds out which release a launch resolves to, keeps releases in a store, and starts them from there.
// npm, uv and the container's client do the resolving, fetching and verifying.
//
// # From a launch to a running server
//
//  1. [Read] takes a launch apart into a [Request], or says why it is [Unfreezable].
//  2. [Request.Resolve] works out a release: each package with its version and hashes. The caller has a person approve
//     it, and puts it into the lock. [Request.Approved] finds it there again.
//  3. [Store.Install] returns a [Copy] of an approved release, with its install scripts run and its server's data.
//     [Store.Fetch] returns a copy of any release, with neither. One kind of copy never turns into the other.
//  4. The caller starts the copy's Endpoint, and closes the copy when the server has ended.
//
// # Registries
//
// The files npm*.go, python*.go and image*.go each implement the interface in registry.go for one kind of package. A
// lock may come from anyone, so each checks every word of a release before a package manager sees it.
//
// # The store
//
// The files store*.go keep the copies:
//
//	releases/PACKAGE/                          a packageDir
//	    PURPOSE-RELEASE-PLATFORM-TIME/         a copyDir
//	        code/                              the files, installed where they will run
//	        record.json                        their checksums, written last: a copy without them never runs
//	        run-*, fill-*                      a lease for each process that runs or fills the copy
//	        .mcptack-*.json                    the state of the server's data, if it has any
//	releases/uses.json                         what pruning keeps
//	data/PACKAGE/                              the server's data, which package serverdata keeps
//
// A copyDir is filled once, is scanned against its record before each start, and is replaced by a new one if it was
// edited. It is never filled again, since the installer of a guard that was killed may still be writing to it.
//
// All that reads or changes a packageDir holds the mutex of that folder, except the slow steps: filling, and a first
// scan. A second mutex, PURPOSE.lock, lets one process fill while the others wait. It is taken before the first.
//
// docs/protect/release-store.md describes the store for users, with its formats and limits.
package release

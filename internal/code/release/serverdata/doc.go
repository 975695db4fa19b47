// Package serverdata carries the files that a server keeps beside its code from one release to the next, and to and
// from the folder of a runner such as npx. It knows nothing of releases or registries.
//
// It works as a version control system does. A package has one set of saved files, in its [Dir]. Each [Folder] that the
// server runs from has a working copy of them, and a state file with each file's merge base: what the file was when
// the working copy and the saved files last agreed on it.
//
// Whenever a server starts or ends, the caller takes the package's mutex, calls [Open], and then:
//
//  1. [Sync.Collect] for each folder. It saves each file that differs from its base. If the saved file differs from
//     that base too, both sides have changed it, and they are merged or one is put aside as a conflict.
//  2. [Sync.Deliver], which copies the saved files to the folder that is about to run. While another release runs, it
//     makes links to that one's files instead, so that the two share them as they would under npx.
//
// Collect takes no file out of a folder, and Deliver overwrites only what Collect has seen. So after a kill or on a
// full disk, the next start just does the same again.
//
// [Classify] says which of a folder's files are data at all. docs/protect/release-store.md has the rules for users.
package serverdata

package main

import "time"

func measureRemote(w *workspace) {
	list := usualTools(20)
	server := serve(w.command("remote", "webserver", w.write("remote/list.json", list)))
	defer server.stop()
	args := []string{"guard", "--lock", w.pinServers("remote", 1, list), "--server", "server0", "--url", server.url}
	guard := connect(w.command("remote", "mcptack", args...), newBuffer())
	defer guard.close()
	bridge := connect(w.command("remote", "bridge", server.url), newBuffer())
	defer bridge.close()
	m := medians(40, 200,
		func() time.Duration { return guard.time(smallCall) },
		func() time.Duration { return bridge.time(smallCall) },
	)
	printRatio("Small call through `guard --url`, on loopback", m[0], "bare stdio-to-HTTP bridge", m[1], 1.5)
}

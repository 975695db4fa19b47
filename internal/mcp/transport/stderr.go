package transport

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

const (
	// maxUnreadStderr is how much is kept for a reader who has fallen behind.
	maxUnreadStderr = 4 << 20
	// stderrPatience is how long a reader may take nothing before we stop waiting for it.
	stderrPatience = time.Second
	// stderrFlushTime is how long a slow reader can keep the program from ending.
	stderrFlushTime = 3 * time.Second
	// A write of up to stderrPiece bytes to a pipe is not mixed with those of other programs.
	stderrPiece = 4 << 10
	// A read of pipeCapacity bytes empties a pipe, so it does not end in the middle of a server's line.
	pipeCapacity = 64 << 10
)

// Stderr is the standard error of a program that must keep serving if nobody reads it.
//
// Writes are queued, and return at once. Only a flood fills the queue. The writer then waits up to a second for half
// of it to be read, so that a reader who keeps up loses nothing. Otherwise lines are dropped, with no more waiting,
// until the reader has caught up and can be told how many.
type Stderr struct {
	// ReportDropped, if set before the first Write, says in its own form that lines were dropped. It may call Write.
	ReportDropped func(lines int)

	queue     writeQueue
	reporting sync.Mutex

	mu       sync.Mutex
	dropping bool
	dropped  int  // lines
	midLine  bool // what was queued last has no line feed at its end

	// stopCopying ends the pipe that ForServers made. It is nil if there is none.
	stopCopying func()
}

// NewStderr puts a queue in front of out. The descriptor stays as it is, since other processes share it.
func NewStderr(out io.Writer) *Stderr {
	s := &Stderr{queue: writeQueue{out: out, pieceSize: stderrPiece}}
	s.ReportDropped = func(lines int) {
		fmt.Fprintf(s, "mcptack: standard error was not being read, so lines were dropped: %d\n", lines)
	}
	return s
}

// Write never fails.
func (s *Stderr) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.dropping && !s.makeRoom() {
		s.dropping = true
		go func() {
			s.queue.Wait(context.Background(), 0, forever)
			s.resume()
		}()
	}
	switch {
	case s.dropping:
		s.dropped += countLines(text)
	case len(text) > 0:
		s.queue.put(text)
		s.midLine = text[len(text)-1] != '\n'
	}
	return len(text), nil
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

func (s *Stderr) makeRoom() bool {
	if s.queue.Size() < maxUnreadStderr {
		return true
	}
	ctx, cancel := context.WithTimeout(context.Background(), stderrPatience)
	defer cancel()
	return s.queue.Wait(ctx, maxUnreadStderr/2, stderrPatience)
}

// resume stops dropping lines, and reports those that were dropped.
func (s *Stderr) resume() {
	s.reporting.Lock()
	defer s.reporting.Unlock()
	s.mu.Lock()
	wasDropping, dropped := s.dropping, s.dropped
	s.dropping, s.dropped = false, 0
	if wasDropping && s.midLine {
		s.queue.put([]byte{'\n'})
	}
	s.mu.Unlock()
	if wasDropping {
		s.ReportDropped(max(dropped, 1))
	}
}

// ForServers returns the standard error to give to local servers. Call it at most once.
//
// They share a terminal or a file with us. In place of a pipe or a socket they get a pipe that feeds the queue.
// Otherwise the lines that we add could fill it, and stop a server at its own next line.
func (s *Stderr) ForServers() io.Writer {
	file, isFile := s.queue.out.(*os.File)
	if !isFile {
		return s
	}
	info, err := file.Stat()
	if err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return file
	}
	ourEnd, serversEnd, err := os.Pipe()
	if err != nil {
		return file
	}
	pacing, stopPacing := context.WithCancel(context.Background())
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		defer ourEnd.Close()
		s.copyFrom(pacing, ourEnd)
	}()
	s.stopCopying = func() {
		stopPacing()
		_ = serversEnd.Close()
		select {
		case <-copied:
		case <-time.After(stderrPatience): // a daemon that a server started still holds the pipe
		}
	}
	return serversEnd
}

// copyFrom keeps to the pace of the reader until pacing ends, so a slow reader holds a server back and loses nothing.
func (s *Stderr) copyFrom(pacing context.Context, pipe io.Reader) {
	buffer := make([]byte, pipeCapacity)
	for {
		n, err := pipe.Read(buffer)
		if err != nil {
			return
		}
		_, _ = s.Write(buffer[:n])
		s.queue.Wait(pacing, pipeCapacity, stderrPatience)
	}
}

// Flush gives the reader a few seconds to take what is left. Call it last, when the servers have ended.
func (s *Stderr) Flush() {
	if s.stopCopying != nil {
		s.stopCopying()
	}
	ctx, cancel := context.WithTimeout(context.Background(), stderrFlushTime)
	defer cancel()
	s.queue.renewPatience() // some start to read only when they want us to end
	if !s.queue.Wait(ctx, 0, stderrPatience) {
		s.dropQueued()
	}
	s.resume()
	s.queue.Wait(context.Background(), 0, stderrPatience/4)
}

func (s *Stderr) dropQueued() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, piece := range s.queue.discard() {
		s.dropping = true
		s.midLine = true // the piece that is being written may end anywhere
		s.dropped += countLines(piece)
	}
}

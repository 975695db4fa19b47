package lab

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"github.com/mcptack/mcptack/internal/lab/scripted"
)

// finalAnswer ends a turn.
func finalAnswer(turn int) string { return fmt.Sprintf("Finished with prompt %d.", turn) }

// A script plays the model. It makes a turn's calls in order, whatever the
// results, and looks a tool up whenever the client offers a way to. So it
// reads as much as the client lets any model read.
type script struct {
	// toolName is the client's name for a server's tool.
	toolName func(server, tool string) string
	// loadSkill is the call that loads the skill. It has no name if the client's command line does that.
	loadSkill scripted.Call
	// change makes the server change, and waits for the client to notice.
	change func()

	mu         sync.Mutex
	turn       int
	skillIsDue bool
	pending    []call
	searched   bool // for the first pending call
	// continued is set once the answer to the last prompt has come back in a request.
	continued bool
	orders    int // ids differ from call to call, or clients see a loop and stop
}

func (s *script) startTurn(number int, t turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn = number
	s.skillIsDue = t.loadsSkill && s.loadSkill.Name != ""
	s.pending = t.calls
	s.searched = false
	s.continued = false
}

// checkTurn fails unless the turn went as the scenario has it.
func (s *script) checkTurn(t turn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case len(s.pending) > 0:
		return fmt.Errorf("prompt %d ended before the model had made its calls", s.turn)
	case t.start != newConversation && !s.continued:
		return fmt.Errorf("prompt %d did not continue the conversation", s.turn)
	case t.start == newConversation && s.continued:
		return fmt.Errorf("prompt %d did not start a new conversation", s.turn)
	}
	return nil
}

func (s *script) reply(req scripted.Request) scripted.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case len(req.Tools) == 0: // the client wants a title or a summary
		return scripted.Reply{Text: "Orders"}
	case s.skillIsDue:
		s.skillIsDue = false
		return scripted.Reply{Calls: []scripted.Call{s.loadSkill}}
	case len(s.pending) == 0:
		return scripted.Reply{Text: finalAnswer(s.turn)}
	}
	s.continued = s.continued || bytes.Contains(req.Body, []byte(finalAnswer(s.turn-1)))
	next := s.pending[0]
	name := s.toolName(next.server, next.tool)
	tool, offered := findTool(req.Tools, name)
	if !s.searched {
		if next.changeFirst {
			s.change()
		}
		if search, ok := searchFor(req.Tools, name); ok {
			s.searched = true
			return scripted.Reply{Calls: []scripted.Call{search}}
		}
	}
	s.pending = s.pending[1:]
	s.searched = false
	s.orders++
	arguments := fmt.Sprintf(`{"order_id":"A-%d"}`, s.orders)
	if exec, ok := findTool(req.Tools, "exec"); ok && !offered && exec.Kind == scripted.Custom {
		return scripted.Reply{Calls: []scripted.Call{{Tool: exec, Input: program(name, arguments)}}}
	}
	return scripted.Reply{Calls: []scripted.Call{{Tool: tool, Input: arguments}}}
}

// findTool returns the tool with that name. If it is not on offer, the model calls it all the same.
func findTool(tools []scripted.Tool, name string) (scripted.Tool, bool) {
	for _, t := range tools {
		if t.Name == name || t.Namespace+"__"+t.Name == name {
			return t, true
		}
	}
	return scripted.Tool{Name: name}, false
}

// searchFor returns the call that loads a tool's definition, if the client defers them.
func searchFor(tools []scripted.Tool, name string) (scripted.Call, bool) {
	for _, t := range tools {
		switch {
		case t.Name == "ToolSearch":
			return scripted.Call{Tool: t, Input: fmt.Sprintf(`{"query":"select:%s"}`, name)}, true
		case t.Kind == scripted.Search:
			return scripted.Call{Tool: t, Input: fmt.Sprintf(`{"query":%q}`, strings.ReplaceAll(name, "__", " "))}, true
		}
	}
	return scripted.Call{}, false
}

// program reads a tool's definition and calls it, in Codex's code mode.
func program(name, arguments string) string {
	const source = "text(ALL_TOOLS.filter(tool => tool.name === %q));\ntext(await tools[%[1]q](%s));"
	return fmt.Sprintf(source, name, arguments)
}

// prompt asks for a turn's calls in words, which is what a real model goes by.
func (t turn) prompt() string {
	var steps []string
	if t.loadsSkill {
		steps = append(steps, "load the skill "+skillName)
	}
	for i, c := range t.calls {
		steps = append(steps, fmt.Sprintf("call %s of the %s server for order A-%d", c.tool, c.server, i+1))
	}
	return "Please " + strings.Join(steps, ", then ") + ". Make one call at a time, and go on if one fails."
}

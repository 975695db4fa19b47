package recall

import "slices"

// Skim reduces a hook's input to the fields that say what is called and where, as JSON. It is all that the hook
// reads, so two inputs with the same skim have the same answer. A tool's arguments, which may be huge, deep or
// secret, are passed over. It reports false for input that is not one JSON object, as far as quotes and brackets show.
func Skim(input []byte) (names []byte, valid bool) {
	s := skimmer{input: input}
	valid = s.peek() == '{' && s.object(2) && s.peek() == 0 && s.at == len(input)
	return s.out, valid
}

// isWanted names the fields that some agent's dialect reads, at the top or one level down.
func isWanted(quotedKey string) bool {
	switch quotedKey[1 : len(quotedKey)-1] {
	case "hook_event_name", "agent_action_name", "type", "source", "cwd", "workspace_roots", "mcp",
		"tool_name", "toolName", "tool", "name", "server_name", "mcp_server_name", "mcp_tool_name",
		"mcp_server", "mcp_context", "tool_info", "input":
		return true
	}
	return slices.Contains([]byte(quotedKey), '\\') // an escape could spell any of them
}

type skimmer struct {
	input, out []byte
	at         int
}

// peek moves past white space and returns the next byte, or 0 at the end.
func (s *skimmer) peek() byte {
	for ; s.at < len(s.input); s.at++ {
		if c := s.input[s.at]; c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
	}
	return 0
}

func (s *skimmer) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *skimmer) object(levels int) bool {
	s.at, s.out = s.at+1, append(s.out, '{')
	for first := true; !s.take('}'); first = false {
		if !first && !s.take(',') || s.peek() != '"' || !s.member(levels) {
			return false
		}
	}
	s.out = append(s.out, '}')
	return true
}

func (s *skimmer) member(levels int) bool {
	key := s.value()
	if key == nil || !s.take(':') {
		return false
	}
	if !isWanted(string(key)) {
		return s.value() != nil
	}
	if s.out[len(s.out)-1] != '{' {
		s.out = append(s.out, ',')
	}
	if s.out = append(append(s.out, key...), ':'); s.peek() == '{' && levels > 1 {
		return s.object(levels - 1)
	}
	value := s.value()
	s.out = append(s.out, value...)
	return value != nil
}

// value moves past one value and returns it, or nil if there is none.
func (s *skimmer) value() []byte {
	s.peek()
	start, depth := s.at, 0
	for inString := false; s.at < len(s.input); s.at++ {
		switch c := s.input[s.at]; {
		case inString && c == '\\':
			s.at++
		case c == '"':
			if inString = !inString; !inString && depth == 0 {
				s.at++
				return s.input[start:s.at]
			}
		case inString:
		case c == '{' || c == '[':
			depth++
		case depth > 0 && (c == '}' || c == ']'):
			depth--
		case depth == 0 && (c == ',' || c == '}') && s.at > start:
			return s.input[start:s.at]
		case depth == 0 && (c == ',' || c == '}' || c == ']'):
			return nil
		}
	}
	return nil
}

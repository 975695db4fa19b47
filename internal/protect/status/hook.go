package status

import "github.com/mcptack/mcptack/internal/approve/coverage"

// Hook is the status of one agent's hook.
type Hook struct {
	Agent  string `json:"agent"`
	File   string `json:"file,omitzero"`
	Active bool   `json:"active"`
	Strict bool   `json:"strict,omitzero"`
	Reason string `json:"reason,omitzero"` // why it is not active

	lock *Lock // nil if there is no hook
}

func (s *survey) describeHook(found coverage.Hook) Hook {
	hook := Hook{Agent: found.Agent, File: found.File, Active: found.Fault == "", Strict: found.Strict}
	hook.Reason = found.Fault
	if found.Lock == nil {
		return hook
	}
	hook.lock = s.lockFor(found.Lock)
	if found.Repairable && found.Lock.Problem() == nil {
		hook.Reason += "; " + run(s.adviserFor(found.Lock, nil).repairHook(found))
	}
	return hook
}

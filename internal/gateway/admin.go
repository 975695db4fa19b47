package gateway

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/gateway/access"
	"github.com/mcptack/mcptack/internal/gateway/state"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Admin changes a gateway's keys and policy, and logs who did.
type Admin struct {
	Store state.Store
	By    string
	// Warnings is told of a change that is not in the log. It may be nil.
	Warnings io.Writer
}

// update takes a change that is in force for a success, even without its entry: a new key must still be shown.
func (a Admin) update(change func(*access.List) ([]store.Entry, error)) error {
	saved, err := a.Store.UpdateAccess(change)
	if saved.Unlogged != nil && a.Warnings != nil {
		message := "the change is in force, but it is not in the log: " + saved.Unlogged.Error()
		report.WriteProblems(a.Warnings, "warning", []report.Problem{{Message: message}})
	}
	return err
}

func (a Admin) keyEntry(event store.Event, key access.Key) store.Entry {
	return store.Entry{Event: event, By: a.By, Caller: key.User, Credential: key.ID}
}

// AddKey returns the new key's secret, which is not kept.
func (a Admin) AddKey(user string, teams []string, lifetime time.Duration) (key access.Key, secret string, err error) {
	err = a.update(func(list *access.List) (_ []store.Entry, err error) {
		key, secret, err = list.AddKey(user, teams, time.Now(), lifetime)
		return []store.Entry{a.keyEntry(store.EventKeyAdded, key)}, err
	})
	return key, secret, err
}

// Revoke revokes a key by its id or its secret, or all of a user's keys. It returns those that were not revoked before.
func (a Admin) Revoke(which string) (revoked []access.Key, err error) {
	err = a.update(func(list *access.List) (entries []store.Entry, _ error) {
		var known bool
		revoked, known = list.Revoke(which, time.Now())
		switch {
		case !known && strings.HasPrefix(which, access.KeyPrefix): // it may be a secret, so it is not quoted
			return nil, fmt.Errorf("that is not a key of this gateway; %s", listThem)
		case !known:
			return nil, fmt.Errorf("no key has the id or the user %q; %s", which, listThem)
		}
		for _, key := range revoked {
			entries = append(entries, a.keyEntry(store.EventKeyRevoked, key))
		}
		return entries, nil
	})
	return revoked, err
}

const listThem = "mcptack gateway key list shows them"

func (a Admin) ruleEntry(event store.Event, rule access.Rule) []store.Entry {
	return []store.Entry{{Event: event, By: a.By, Caller: rule.User, Text: rule.Tools + " for " + rule.Whom()}}
}

// Set puts a rule in force, and reports whether it was not already.
func (a Admin) Set(rule access.Rule) (changed bool, err error) {
	if err := rule.Check(); err != nil {
		return false, err
	}
	err = a.update(func(list *access.List) ([]store.Entry, error) {
		changed = list.Set(rule)
		switch {
		case !changed:
			return nil, nil
		case rule.Effect == access.Enable:
			return a.ruleEntry(store.EventEnabled, rule), nil
		}
		return a.ruleEntry(store.EventDisabled, rule), nil
	})
	return changed, err
}

// Reset removes the rule for that pattern and those people, whatever its effect.
func (a Admin) Reset(rule access.Rule) error {
	return a.update(func(list *access.List) ([]store.Entry, error) {
		if !list.Unset(rule) {
			return nil, fmt.Errorf("there is no rule on exactly %s for %s; mcptack gateway policy lists the rules",
				rule.Tools, rule.Whom())
		}
		return a.ruleEntry(store.EventReset, rule), nil
	})
}

// Caveats returns what a person who has just set a rule may not expect: that it matches nothing, or is overruled.
func (a Admin) Caveats(rule access.Rule) (caveats []string) {
	list, err := a.Store.ReadAccess()
	l, lockErr := a.Store.ServedLock()
	if err != nil || lockErr != nil {
		return nil // a rule may be set before anything is served
	}
	matched := false
	mentioned := map[access.Rule]bool{}
	for _, key := range l.Keys() {
		server := lock.Key(key).Name()
		for _, tool := range l.Servers[key].Names(catalog.Tool) {
			if !rule.Matches(server, tool) {
				continue
			}
			matched = true
			for _, other := range list.Rules {
				contradicts := other.Effect != rule.Effect && other.Matches(server, tool)
				if contradicts && !mentioned[other] && list.Overrules(other, rule, time.Now()) {
					mentioned[other] = true
					caveats = append(caveats, "a more specific rule still holds: "+other.String())
				}
			}
		}
	}
	if !matched {
		caveats = append(caveats, "no approved tool matches "+rule.Tools+" at present")
	}
	return caveats
}

// Keys is the result of key list. It holds no hash.
type Keys struct {
	Version int       `json:"version"`
	Keys    []KeyInfo `json:"keys"`
}

// KeyInfo is one key in Keys.
type KeyInfo struct {
	access.Key `json:",inline"`
	Status     string `json:"status"`
}

// ListKeys returns every key, the oldest first.
func ListKeys(list *access.List) Keys {
	result := Keys{Version: access.Version}
	for _, key := range list.Keys {
		key.Hash = ""
		result.Keys = append(result.Keys, KeyInfo{key, key.Status(time.Now())})
	}
	return result
}

// WriteText prints a table.
func (k Keys) WriteText(w io.Writer, _ report.Style) {
	if len(k.Keys) == 0 {
		fmt.Fprintln(w, "There are no keys. Make one with: mcptack gateway key add USER")
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tUSER\tTEAMS\tCREATED\tSTATUS")
	for _, key := range k.Keys {
		if key.Status == "active" && !key.Expires.IsZero() {
			key.Status += " until " + key.Expires.Local().Format("2006-01-02 15:04")
		}
		id, user := escape.Line(key.ID), escape.Line(key.User)
		teams := cmp.Or(escape.Line(strings.Join(key.Teams, ", ")), "-")
		created := key.Created.Local().Format(time.DateOnly)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", id, user, teams, created, key.Status)
	}
	_ = table.Flush()
}

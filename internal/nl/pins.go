package nl

import (
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"pgjury/wire"
)

// maxPinned bounds a client's prepared questions, since we do not see
// DEALLOCATE. Binding one that was dropped here fails on its stand-in.
const maxPinned = 4096

// pins knows which of the client's statement and portal names are ours.
type pins struct {
	statements  *simplelru.LRU[string, *pinned]
	portals     map[string]portal
	transaction uint64 // which the portals end with
}

// portal is a bound statement of ours. Under the client's name for it, the server has an empty one.
type portal struct {
	*pinned
	name string // of the real one, if the statement has rows
}

// significant cuts a name to what the server compares.
func significant(name []byte) []byte { return name[:min(len(name), 63)] }

func (p *pins) statement(name []byte) *pinned {
	if p.statements == nil {
		return nil
	}
	pin, _ := p.statements.Get(string(significant(name)))
	return pin
}

func (p *pins) portal(name []byte) portal { return p.portals[string(significant(name))] }

func (p *pins) hasPortal(name []byte) bool { return p.portal(name).pinned != nil }

func (p *pins) addStatement(name []byte, pin *pinned) {
	if p.statements == nil {
		p.statements, _ = simplelru.NewLRU[string, *pinned](maxPinned, nil)
	}
	p.statements.Add(string(significant(name)), pin)
}

func (p *pins) addPortal(name []byte, bound portal, state wire.State) {
	if p.expire(state); p.portals == nil {
		p.portals, p.transaction = map[string]portal{}, state.Transaction
	}
	p.portals[string(significant(name))] = bound
}

func (p *pins) dropStatement(name []byte) {
	if p.statements != nil {
		p.statements.Remove(string(significant(name)))
	}
}

func (p *pins) dropPortal(name []byte) { delete(p.portals, string(significant(name))) }

// holdUnnamed reports whether a simple Query would destroy something of ours.
func (p *pins) holdUnnamed() bool { return p.statement(nil) != nil || p.hasPortal(nil) }

func (p *pins) expire(state wire.State) {
	if state.Transaction != p.transaction {
		p.portals = nil
	}
}

// concern reports whether a Bind, Describe, Execute or Close names something of ours.
func (p *pins) concern(msg wire.Message) bool {
	if p.statements == nil {
		return false
	}
	name, rest := cString(msg.Body)
	switch {
	case msg.Type == wire.Bind:
		statement, _ := cString(rest)
		return p.hasPortal(name) || p.statement(statement) != nil
	case msg.Type == wire.Execute:
		return p.hasPortal(name)
	case len(name) == 0:
		return false
	case name[0] == 'S':
		return p.statement(name[1:]) != nil
	}
	return name[0] == 'P' && p.hasPortal(name[1:])
}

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
	portals     map[string]*pinned
	transaction uint64 // which the portals end with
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

func (p *pins) portal(name []byte) *pinned { return p.portals[string(significant(name))] }

func (p *pins) addStatement(name []byte, pin *pinned) {
	if p.statements == nil {
		p.statements, _ = simplelru.NewLRU[string, *pinned](maxPinned, nil)
	}
	p.statements.Add(string(significant(name)), pin)
}

func (p *pins) addPortal(name []byte, pin *pinned, state wire.State) {
	if p.expire(state); p.portals == nil {
		p.portals, p.transaction = map[string]*pinned{}, state.Transaction
	}
	p.portals[string(significant(name))] = pin
}

func (p *pins) dropStatement(name []byte) {
	if p.statements != nil {
		p.statements.Remove(string(significant(name)))
	}
}

func (p *pins) dropPortal(name []byte) { delete(p.portals, string(significant(name))) }

// holdUnnamed reports whether a simple Query would destroy something of ours.
func (p *pins) holdUnnamed() bool { return p.statement(nil) != nil || p.portal(nil) != nil }

func (p *pins) dropUnnamed() {
	p.dropStatement(nil)
	p.dropPortal(nil)
}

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
		return p.portal(name) != nil || p.statement(statement) != nil
	case msg.Type == wire.Execute:
		return p.portal(name) != nil
	case len(name) == 0:
		return false
	case name[0] == 'S':
		return p.statement(name[1:]) != nil
	}
	return msg.Type == wire.Close && name[0] == 'P' && p.portal(name[1:]) != nil
}

package nl

import "slices"

// Access limits a feature to some logins. An empty list allows all.
type Access struct{ Roles, Databases []string }

// login is who a client is for limits and records. Unlike its role, that cannot be changed by SET.
type login struct{ user, database, application string }

func (a Access) allows(l login) bool {
	return (len(a.Roles) == 0 || slices.Contains(a.Roles, l.user)) && (len(a.Databases) == 0 || slices.Contains(a.Databases, l.database))
}

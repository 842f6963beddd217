// Package sample holds the demo's database: an invented wholesaler that supplies cafes.
package sample

import _ "embed"

// SQL creates and fills the tables. The rows are the same on every run, except that
// dates count back from the current one.
//
//go:embed shop.sql
var SQL string

// Questions are simple things to ask of it.
var Questions = []string{
	"how many customers are in each country?",
	"what are the 3 most expensive products?",
	"how many orders were cancelled?",
	"what is the average rating of each product?",
}

package main

import (
	"cmp"
	"fmt"
	"strings"

	"pgjury/skills"
)

type skillsCommand struct {
	Skills string `placeholder:"DIR" help:"A directory of skills, in place of the built-in ones."`
	Export string `placeholder:"DIR" help:"Write them to a directory that --skills can load."`
	JSON   bool   `help:"Print JSON."`
}

func (c *skillsCommand) Run() (err error) {
	all, record := skills.Seeds(), skills.Record{Start: skills.Seeds()}
	if c.Skills != "" {
		if all, err = skills.Load(c.Skills); err != nil {
			return err
		}
		if record, err = skills.LoadRecord(c.Skills); err != nil {
			return err
		}
	}
	if c.Export != "" {
		return skills.Save(c.Export, all, record)
	}
	type listed struct {
		skills.Skill
		Origin string `json:"origin"`
	}
	var list []listed
	for _, skill := range all {
		list = append(list, listed{skill, cmp.Or(record.Origin(skill), "your own")})
	}
	if c.JSON {
		return printJSON(list)
	}
	for i, skill := range list {
		fmt.Printf("%d. %s (%s)\n   %s\n", i+1, skill.Name, skill.Origin, strings.ReplaceAll(skill.Text, "\n", "\n   "))
	}
	return nil
}

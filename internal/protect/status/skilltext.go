package status

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A person may have hundreds of skills. So only one with something to say has a row of its own.

// coverRows says, among an agent's servers, what happens when one of its pinned skills changes.
func (r *Result) coverRows(a *agent.Agent, style report.Style) (rows [][]string) {
	for _, cover := range r.SkillCovers {
		if cover.Agent != a.ID {
			continue
		}
		label, text := remark(review.Good, "held back"), report.Number(cover.Pinned)+" pinned"
		switch cover.State {
		case "detected":
			label = remark(review.Warn, "reported only")
		case "unchecked":
			label = remark(review.Bad, "unchecked")
		}
		why := remark(review.Plain, text+"; a change is kept from the model until you trust it")
		if cover.Reason != "" {
			why = remark(review.Normal, text+"; "+cover.Reason)
		}
		rows = append(rows, []string{"(skills)", paint(style, label), paint(style, why)})
	}
	return rows
}

func (r *Result) skillRows(style report.Style) (rows [][]string) {
	var quiet []*Skill
	for _, skill := range r.Skills {
		if len(skill.Notes) == 0 {
			quiet = append(quiet, skill)
			continue
		}
		notes := paintAll(style, remarksOf(skill.Notes))
		rows = append(rows, rowsFor(escape.Line(skill.Key), skill.label(style), notes)...)
	}
	for len(quiet) > 0 {
		first := quiet[0]
		var keys []string
		quiet = slices.DeleteFunc(quiet, func(skill *Skill) bool {
			isAlike := skill.label(style) == first.label(style) && skill.folder() == first.folder()
			if isAlike {
				keys = append(keys, skill.Key)
			}
			return isAlike
		})
		rows = append(rows, rowsFor(escape.Line(r.machine.Short(first.folder())), first.label(style), inLines(keys))...)
	}
	return rows
}

// folder is the one that it shares with others of its sort.
func (skill *Skill) folder() string {
	switch {
	case skill.Path == "":
		return "not installed here"
	case skill.Kind == agent.PluginAddon && skill.From != "": // each has a folder of its own, deep in a cache
		return "plugins"
	}
	return filepath.Dir(skill.Path)
}

func (skill *Skill) label(style report.Style) string {
	switch {
	case skill.Pinned:
		return paint(style, remark(review.Good, "pinned"))
	case skill.From == "":
		return paint(style, remark(review.Plain, "not pinned, maybe yours"))
	}
	return paint(style, remark(review.Warn, "not pinned"))
}

// inLines joins names into lines of a readable length.
func inLines(names []string) (lines []string) {
	const width = 50
	line := ""
	for _, name := range names {
		if line != "" && len(line)+len(name) > width {
			lines, line = append(lines, strings.TrimSpace(line)), ""
		}
		line += escape.Line(name) + ", "
	}
	return append(lines, strings.TrimSuffix(line, ", "))
}

// adviceOnSkills says how to pin those that are someone else's, or is "".
func (r *Result) adviceOnSkills() string {
	if !slices.ContainsFunc(r.Skills, func(skill *Skill) bool { return !skill.Pinned && skill.From != "" }) {
		return ""
	}
	flags := r.home.FlagsFor("").String()
	return "A skill or plugin that is not pinned can change unseen. To pin one, run `mcptack" + flags +
		"` or `mcptack pin --skills PATH" + flags + "`."
}

// summaryOfSkills is such as "12 of 14 skills and plugins pinned", or "".
func (r *Result) summaryOfSkills() string {
	installed := slices.DeleteFunc(slices.Clone(r.Skills), func(skill *Skill) bool { return skill.Path == "" })
	pinned := slices.DeleteFunc(slices.Clone(installed), func(skill *Skill) bool { return !skill.Pinned })
	if len(installed) == 0 {
		return ""
	}
	return report.Number(len(pinned)) + " of " + report.Number(len(installed)) + " skills and plugins pinned"
}

package skills

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"pgjury/internal/textfile"
)

// RecordFile is the file, in a folder of skills, that says how they came about.
const RecordFile = "training.json"

const maxRecordSize = 64 << 20

// A Record is the history of a set of skills. It holds no question and no SQL.
type Record struct {
	Run          string  `json:"run,omitempty"` // the same if a training is resumed
	Model        string  `json:"model,omitempty"`
	ReflectModel string  `json:"reflect_model,omitempty"`
	Cases        int     `json:"cases,omitempty"`
	Start        []Skill `json:"start"`
	Rounds       []Round `json:"rounds"`
}

// A Round is one try at improving one skill on one batch of cases.
type Round struct {
	Batch    int       `json:"batch"` // from 1, like Seat
	Seat     int       `json:"seat"`
	Skill    string    `json:"skill"`
	Residual int       `json:"residual"` // cases of the batch that the earlier skills miss
	Solved   int       `json:"solved"`   // of those, by the skill as it was
	Variants []Variant `json:"variants"`
	Runs     int       `json:"runs"` // of an agent on a case, since training began
}

// A Variant is a rewritten skill.
type Variant struct {
	Text     string `json:"text"`
	Solved   int    `json:"solved"` // of the residual
	Accepted bool   `json:"accepted"`
	Why      string `json:"why"`
}

// Accepted returns the variant that replaced the skill, or nil.
func (r Round) Accepted() *Variant {
	if i := slices.IndexFunc(r.Variants, func(v Variant) bool { return v.Accepted }); i >= 0 {
		return &r.Variants[i]
	}
	return nil
}

// Skills returns them as they are after the last round.
func (r Record) Skills() []Skill {
	all := slices.Clone(r.Start)
	for _, round := range r.Rounds {
		if v := round.Accepted(); v != nil && round.Seat >= 1 && round.Seat <= len(all) {
			all[round.Seat-1].Text = v.Text
		}
	}
	return all
}

// Origin says how a skill came to have its text, or is "" if the record does not know the text.
func (r Record) Origin(skill Skill) string {
	for _, round := range slices.Backward(r.Rounds) {
		if v := round.Accepted(); v != nil && v.Text == skill.Text {
			return fmt.Sprintf("learned in batch %d: of a residual of %d it solved %d, and its parent %d; %s",
				round.Batch, round.Residual, v.Solved, round.Solved, v.Why)
		}
	}
	if slices.Contains(r.Start, skill) {
		return "as written, not changed by training"
	}
	return ""
}

// LoadRecord reads the record in dir. It is empty if there is none.
func LoadRecord(dir string) (Record, error) {
	record, err := readRecord(os.DirFS(dir))
	if err != nil {
		return record, fmt.Errorf("skills directory %s: %w", dir, err)
	}
	return record, nil
}

func readRecord(dir fs.FS) (record Record, err error) {
	text, err := textfile.ReadFS(dir, RecordFile, maxRecordSize)
	if errors.Is(err, fs.ErrNotExist) {
		return record, nil
	} else if err != nil {
		return record, err
	}
	if err := json.Unmarshal([]byte(text), &record); err != nil {
		return record, fmt.Errorf("%s: %w", RecordFile, err)
	}
	return record, nil
}

// Save makes dir a folder of these skills, with their record. It replaces
// nothing that someone has edited or another training has learned.
func Save(dir string, all []Skill, record Record) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	old, err := LoadRecord(dir)
	resumed := old.Run == record.Run && old.Run != ""
	switch {
	case err != nil:
		return err
	case resumed && len(old.Rounds) > len(record.Rounds): // the replay has yet to catch up
		return nil
	case !resumed && !slices.Equal(old.Skills(), old.Start):
		return fmt.Errorf("%s holds the skills of another training: choose another directory", dir)
	}
	if err := removeRecorded(dir, old, all); err != nil {
		return err
	}
	data, _ := json.MarshalIndent(record, "", "  ")
	if err := replace(dir, RecordFile, string(data)); err != nil {
		return err
	}
	for i, skill := range all {
		if err := replace(dir, fmt.Sprintf("%d-%s.md", i+1, skill.Name), skill.Text); err != nil {
			return err
		}
	}
	return nil
}

func removeRecorded(dir string, record Record, coming []Skill) error {
	files, present, err := readFiles(os.DirFS(dir))
	if err != nil {
		return fmt.Errorf("skills directory %s: %w", dir, err)
	}
	if i := slices.IndexFunc(present, func(s Skill) bool { return record.Origin(s) == "" && !slices.Contains(coming, s) }); i >= 0 {
		return fmt.Errorf("%s was not written by pgjury, or has been edited: choose another directory", filepath.Join(dir, files[i]))
	}
	for _, file := range files {
		err = errors.Join(err, os.Remove(filepath.Join(dir, file)))
	}
	return err
}

// replace writes a file whole or not at all.
func replace(dir, name, text string) error {
	temporary := filepath.Join(dir, ".saving")
	if err := os.WriteFile(temporary, []byte(text+"\n"), 0o644); err != nil {
		return err
	}
	return os.Rename(temporary, filepath.Join(dir, name))
}

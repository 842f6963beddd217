package eval

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pgjury/internal/knowledge"
	"pgjury/internal/sqltext"
	"pgjury/internal/textfile"
)

const maxFileSize = 64 << 20

// Load reads a .csv file, a .sql file or directory of knowledge, or else JSON: an
// array of cases, or one after another. An error names the line of the case at fault.
func Load(path string) ([]Case, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return loadKnowledge(path)
	}
	text, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

func parse(path, text string) (cases []Case, err error) {
	read := readJSON
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv":
		read = readCSV
	case ".sql":
		read = readSQL
	}
	line, err := read(text, func(c Case, line int) error {
		c.Position = fmt.Sprintf("%s:%d", path, line)
		c.ID = cmp.Or(c.ID, filepath.Base(c.Position))
		cases = append(cases, c)
		return c.check()
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s:%d: %w", path, line, err)
	case len(cases) == 0:
		return nil, fmt.Errorf("%s: the file holds no case", path)
	}
	return cases, nil
}

func loadKnowledge(dir string) (cases []Case, err error) {
	folder, err := knowledge.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	base, _ := folder.Current()
	for _, e := range where(base.Entries, func(e *knowledge.Entry) bool { return e.Statement != nil }) {
		c := checkedCase(e.Text, e.Statement)
		c.ID, c.Position, c.Database = e.Position, filepath.Join(dir, e.Position), e.Database
		cases = append(cases, c)
	}
	return cases, nil
}

func checkedCase(question string, sql *sqltext.Statement) Case {
	return Case{Kind: Question, Text: question, Gold: []string{sql.SQL}, Ordered: sql.Ordered}
}

func readSQL(text string, add func(Case, int) error) (line int, err error) {
	return knowledge.Questions(text, func(line int, question string, sql *sqltext.Statement) error {
		return add(checkedCase(question, sql), line)
	})
}

// The readers return the line at which they stopped.
func readJSON(text string, add func(Case, int) error) (line int, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	inArray := strings.HasPrefix(strings.TrimSpace(text), "[")
	if inArray {
		_, _ = decoder.Token()
	}
	line, counted := 1, 0
	for {
		more := decoder.More()
		start := len(text) - len(strings.TrimLeft(text[decoder.InputOffset():], ", \t\r\n"))
		line, counted = line+strings.Count(text[counted:start], "\n"), start
		if rest := strings.TrimSpace(text[start:]); inArray && rest == "]" || !inArray && rest == "" {
			return line, nil
		} else if !more || rest == "" {
			return line, errors.New("the JSON's brackets do not match")
		}
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return line, fmt.Errorf("the case is not valid JSON: %w", err)
		}
		c, err := decodeCase(raw)
		if err == nil {
			err = add(c, line)
		}
		if err != nil {
			return line, err
		}
	}
}

// record has the fields of our format, BIRD mini-dev's and BIRD-Critic's.
type record struct {
	ID                          json.RawMessage
	DB, Split                   string
	Question, Evidence          string
	Broken, Complaint           string
	Gold, SetUp                 texts
	Ordered                     *bool
	NeedsQuestion               bool `json:"needs_question"`
	Cause, Difficulty, Category string

	QuestionID json.RawMessage `json:"question_id"`
	DBID       string          `json:"db_id"`
	SQL        texts

	InstanceID json.RawMessage `json:"instance_id"`
	Query      string
	Issue      texts `json:"issue_sql"`
	Solution   texts `json:"sol_sql"`
	Preprocess texts `json:"preprocess_sql"`
}

// texts is a JSON string, or an array of them.
type texts []string

func (t *texts) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(t))
}

var holdsQuery = regexp.MustCompile(`(?i)^\W*(select\s.*\bfrom\b|with\s.*\bselect\b)`)

func decodeCase(raw []byte) (Case, error) {
	var r record
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(raw, &r)); ok {
		return Case{}, fmt.Errorf("%s cannot be a JSON %s", cmp.Or(strings.ToLower(wrong.Field), "a case"), wrong.Value)
	}
	c := r.toCase()
	var fields map[string]json.RawMessage
	if _ = json.Unmarshal(raw, &fields); r.Issue != nil {
		c.critic = fields
	}
	for name, value := range fields {
		if c.Kind == Unanswerable && holdsQuery.Match(value) {
			return c, fmt.Errorf("the right SQL belongs in gold, not in %s", name)
		}
	}
	return c, nil
}

func (r record) toCase() Case {
	c := Case{
		Kind: Question, Database: cmp.Or(r.DB, r.DBID), Split: r.Split, Group: cmp.Or(r.Cause, r.Difficulty, r.Category),
		Text: strings.TrimSpace(r.Question + " " + r.Evidence), SQL: r.Broken, Gold: slices.Concat(r.Gold, r.SQL),
		SetUp: slices.Concat(r.SetUp, r.Preprocess), AsSet: r.QuestionID != nil,
	}
	for _, id := range []json.RawMessage{r.ID, r.QuestionID, r.InstanceID} {
		c.ID = cmp.Or(c.ID, strings.Trim(string(id), `"`))
	}
	switch {
	case r.Issue != nil:
		c.Kind, c.Text, c.SQL = Complaint, r.Query, strings.Join(r.Issue, "\n;\n")
		if len(r.Solution) == 1 && sqltext.LooksLikeRead(r.Solution[0]) { // anything else needs its own scorer
			c.Gold = r.Solution
		}
	case r.Complaint != "":
		c.Kind, c.Text = Complaint, r.Complaint
	case r.Broken != "":
		if c.Kind = Failure; !r.NeedsQuestion {
			c.Text = ""
		}
	case len(c.Gold) == 0:
		c.Kind = Unanswerable
	}
	if r.Ordered != nil {
		c.Ordered = *r.Ordered
	} else if len(c.Gold) > 0 && !c.AsSet {
		gold, err := sqltext.Parse(c.Gold[0])
		c.Ordered = err == nil && gold.Ordered
	}
	return c
}

func readCSV(text string, add func(Case, int) error) (line int, err error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.TrimLeadingSpace, reader.FieldsPerRecord = true, -1
	var header []string
	for {
		row, err := reader.Read()
		if wrong, ok := errors.AsType[*csv.ParseError](err); ok {
			return wrong.StartLine, wrong.Err
		} else if errors.Is(err, io.EOF) {
			return line, nil
		}
		line, _ = reader.FieldPos(0)
		switch {
		case strings.TrimSpace(strings.Join(row, "")) == "":
		case header == nil:
			for _, name := range row {
				header = append(header, strings.ToLower(strings.TrimSpace(name)))
			}
			if !slices.Contains(header, "question") || !slices.Contains(header, "sql") {
				return line, errors.New("the first row must name the columns question and sql, with commas between them")
			}
		case len(row) != len(header):
			return line, fmt.Errorf("the row has %d fields and the first has %d: put double quotes around text that holds a comma", len(row), len(header))
		default:
			if err := add(csvCase(header, row), line); err != nil {
				return line, err
			}
		}
	}
}

func csvCase(header, row []string) Case {
	field := map[string]string{}
	for i, name := range header {
		field[name] = strings.TrimSpace(row[i])
	}
	r := record{Question: field["question"], Evidence: field["evidence"], DB: field["db"], Split: field["split"]}
	if field["sql"] != "" {
		r.Gold = texts{field["sql"]}
	}
	c := r.toCase()
	c.ID = field["id"]
	return c
}

// WritePredictions writes BIRD-Critic's records with the method's answers as pred_sqls, for its official scorer.
func WritePredictions(w io.Writer, results []Result, method string) error {
	for _, r := range results {
		if r.critic != nil {
			r.critic["pred_sqls"], _ = json.Marshal(where([]string{r.by(method).SQL}, func(sql string) bool { return sql != "" }))
			if err := json.NewEncoder(w).Encode(r.critic); err != nil {
				return err
			}
		}
	}
	return nil
}

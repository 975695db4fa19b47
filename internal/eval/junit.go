package eval

import (
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string      `xml:"classname,attr"`
	Name    string      `xml:"name,attr"`
	Failure *junitFault `xml:"failure"`
	Error   *junitFault `xml:"error"`
	Output  string      `xml:"system-out,omitempty"`
}

type junitFault struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

// WriteJUnit writes a test for each changed definition and each check. A CI
// page shows one failure at a time, so each carries the changes that bear on it.
func (r *Result) WriteJUnit(w io.Writer) error {
	suite := junitSuite{Name: "mcptack eval " + escape.Line(r.Suite)}
	for _, change := range r.material() {
		test := junitCase{Class: "definitions", Name: escape.Line(headline(change)), Output: r.plainDiff(change)}
		if r.failOnChange {
			test.Failure = &junitFault{"the definition changed", test.Output}
		}
		suite.add(test)
	}
	var problems strings.Builder
	report.WriteProblems(&problems, "error", r.Errors)
	if len(r.Checks) == 0 {
		fault := &junitFault{"the suite could not run", problems.String()}
		suite.add(junitCase{Class: "suite", Name: "read", Error: fault})
	}
	for _, c := range r.Checks {
		test := junitCase{Class: escape.Line(c.Case), Name: escape.Line(c.Check)}
		if c.Status == NotRun {
			test.Error = &junitFault{"the case could not run", problems.String()}
		} else if c.fails() {
			detail := r.plainDiff(slices.DeleteFunc(r.material(), func(change report.Change) bool {
				return !slices.Contains(c.Involves, change.Server+"/"+change.Name)
			})...)
			for _, line := range r.explain(c) {
				detail += escape.Line(line) + "\n"
			}
			test.Failure = &junitFault{string(c.Status) + ": " + c.scores(), detail}
		}
		suite.add(test)
	}
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(data)+"\n")
	}
	return err
}

func (s *junitSuite) add(test junitCase) {
	s.Cases = append(s.Cases, test)
	s.Tests++
	if test.Failure != nil {
		s.Failures++
	}
	if test.Error != nil {
		s.Errors++
	}
}

func (r *Result) plainDiff(changes ...report.Change) string {
	var text strings.Builder
	r.writeChanges(&text, report.Style{}, changes)
	return text.String()
}

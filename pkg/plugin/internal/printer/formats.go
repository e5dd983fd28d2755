package printer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/cli-runtime/pkg/printers"
)

// The values of -o that only some commands have.
const (
	Wide       = "wide"
	Name       = "name"
	Prometheus = "prometheus"
)

const jsonPath = "jsonpath"

// SetOutput takes the value of -o. A wide table is still text, so it is no Format.
func (p *Printer) SetOutput(value string) (err error) {
	p.Format, p.Wide = value, false
	switch name, template, _ := strings.Cut(value, "="); {
	case name == jsonPath && template == "":
		return errors.New("give a template too, as in jsonpath={.pools[*].name}")
	case name == jsonPath:
		p.Format = jsonPath
		if p.query, err = printers.NewJSONPathPrinter(template); err == nil {
			p.query.AllowMissingKeys(true)
		}
	case value == Wide:
		p.Format, p.Wide = "", true
	case !slices.Contains([]string{"json", "yaml", Name, Prometheus, Markdown}, value):
		return errors.New("use json, yaml or jsonpath=TEMPLATE")
	}
	return err
}

func (p *Printer) printQuery(document []byte) error {
	var object unstructured.Unstructured
	if err := kjson.Unmarshal(document, &object.Object); err != nil {
		return err
	}
	var text strings.Builder
	if err := p.query.PrintObj(&object, &text); err != nil {
		// Its error goes on with the whole document.
		first, _, _ := strings.Cut(err.Error(), ". Printing more information")
		return errors.New(first)
	}
	_, err := fmt.Fprint(p.Out, printable(text.String()))
	return err
}

// PrintNames prints each KIND/NAME on a line.
func (p *Printer) PrintNames(names []string) error {
	p.StopProgress()
	for _, ref := range names {
		var object unstructured.Unstructured
		kind, name, _ := strings.Cut(lineBreaks.Replace(p.Safe(ref)), "/")
		object.SetKind(kind)
		object.SetName(name)
		if err := (&printers.NamePrinter{}).PrintObj(&object, p.Out); err != nil {
			return err
		}
	}
	return nil
}

// plainTable is for a script: one line for each row, and a word in every cell but the last.
func (p *Page) plainTable(t Table, out *strings.Builder) {
	table := &metav1.Table{}
	for _, name := range t.Header {
		table.ColumnDefinitions = append(table.ColumnDefinitions, metav1.TableColumnDefinition{Name: name, Type: "string"})
	}
	for _, r := range t.rows {
		var cells []any
		for i, cell := range r.cells {
			if cell == "" && i < len(r.cells)-1 {
				cell = "-"
			}
			cells = append(cells, p.oneLine(cell))
		}
		table.Rows = append(table.Rows, metav1.TableRow{Cells: cells})
	}
	var text strings.Builder
	// A builder takes every write.
	_ = printers.NewTablePrinter(printers.PrintOptions{NoHeaders: p.noHeaders}).PrintObj(table, &text)
	for line := range strings.Lines(text.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
}

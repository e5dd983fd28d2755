package plugin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/backup"
	"github.com/oc-mco/oc-mco/pkg/ops/blame"
	"github.com/oc-mco/oc-mco/pkg/ops/diff"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/pkg/ops/drift"
	"github.com/oc-mco/oc-mco/pkg/ops/history"
	"github.com/oc-mco/oc-mco/pkg/ops/migrate"
	"github.com/oc-mco/oc-mco/pkg/ops/nodeagent"
	"github.com/oc-mco/oc-mco/pkg/ops/poolcreate"
	"github.com/oc-mco/oc-mco/pkg/ops/poolmembers"
	"github.com/oc-mco/oc-mco/pkg/ops/poolpause"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/pkg/ops/protect"
	"github.com/oc-mco/oc-mco/pkg/ops/prune"
	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/pkg/ops/restore"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
	"github.com/oc-mco/oc-mco/pkg/ops/show"
	"github.com/oc-mco/oc-mco/pkg/ops/status"
	"github.com/oc-mco/oc-mco/pkg/ops/userdata"
	"github.com/oc-mco/oc-mco/pkg/ops/version"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/setup"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/fleet"
	"github.com/oc-mco/oc-mco/test/fixtures"
	"github.com/oc-mco/oc-mco/test/golden"
)

// results has what -o json prints, in the order of docs/json.md.
var results = []struct {
	commands string
	result   any
}{
	{"status", status.Result{}},
	{"doctor", doctor.Result{}},
	{"upgrade check", doctor.Readiness{}},
	{"preview", preview.Result{}},
	{"diff", diff.Result{}},
	{"show", show.Result{}},
	{"blame", blame.Result{}},
	{"history", history.Result{}},
	{"drift", drift.Result{}},
	{"drift --repair, drift --revert", drift.Change{}},
	{"drift --adopt", drift.Adoption{}},
	{"restore-rendered", restore.Result{}},
	{"reset", reset.Result{}},
	{"reset --host", reset.HostResult{}},
	{"reset --requested", reset.RequestedResult{}},
	{"rollout start, rollout restart, rollout resume, rollout undo, rollout pause, rollout promote, rollout skip, rollout abort", rollout.Result{}},
	{"rollout status", rollout.Rollout{}},
	{"rollout history", rollout.Revisions{}},
	{"pool create", poolcreate.Result{}},
	{"pool user-data", userdata.Result{}},
	{"pool migrate", migrate.Result{}},
	{"pool add-node, pool remove-node, pool delete", poolmembers.Result{}},
	{"pool pause, pool unpause", poolpause.Result{}},
	{"agent install, agent uninstall", nodeagent.Change{}},
	{"agent status", nodeagent.Report{}},
	{"backup", backup.Result{}},
	{"prune", prune.Result{}},
	{"protect", protect.Result{}},
	{"version", version.Result{}},
	{"setup", setup.Result{}},
}

// sharedObjects are part of several results, and are described once.
var sharedObjects = []struct {
	title  string
	object any
}{{"Plan", ops.Plan{}}, {"Gap", ops.Gap{}}, {"Change", ops.Change{}}, {"Finding", doctor.Finding{}}, {"Rollout", rollout.Rollout{}}}

const jsonIntro = "# JSON fields\n\n`make generate` writes this page from the plugin's result types.\n\n" +
	"With `-o json` or `-o yaml`, a command prints one document with the fields below. `status -w` prints one for each change.\n" +
	"A field that is marked as optional is left out when it is empty. So is a time that is not known. Other empty lists are `[]`.\n\n" +
	"Some commands print a Kubernetes `List` instead, which `oc apply` accepts. `roles` always does. With `--dry-run`, so do\n" +
	"`restore-rendered`, `pool create`, `pool user-data`, `reset --detach`, and `protect` without `--remove`.\n"

func TestGeneratedJSON(t *testing.T) {
	page := &jsonPage{t: t, sources: map[string][]*ast.GenDecl{}}
	page.WriteString(jsonIntro)
	described := []string{"roles"}
	for _, entry := range results {
		described = append(described, strings.Split(entry.commands, ", ")...)
		fmt.Fprintf(page, "\n## %s\n\n", entry.commands)
		if typ := reflect.TypeOf(entry.result); sharedTitle(typ) != "" {
			fmt.Fprintf(page, "It prints a %s.\n", link(sharedTitle(typ)))
		} else {
			page.table(typ)
		}
	}
	page.WriteString("\n## Several clusters\n\nWith `--contexts` or `--captures`, a command prints this.\n\n")
	page.table(reflect.TypeFor[fleet.Result]())
	page.WriteString("\n## Shared objects\n")
	for _, shared := range sharedObjects {
		fmt.Fprintf(page, "\n### %s\n\n", shared.title)
		page.table(reflect.TypeOf(shared.object))
	}
	for _, cmd := range leaves(t) {
		if !slices.Contains(described, nameOf(cmd)) {
			t.Errorf("add the result of %s to results", nameOf(cmd))
		}
	}
	golden.AssertFile(t, fixtures.Checkout("docs", "json.md"), page.String())
}

func sharedTitle(typ reflect.Type) string {
	for _, shared := range sharedObjects {
		if reflect.TypeOf(shared.object) == typ {
			return shared.title
		}
	}
	return ""
}

// jsonPage takes the fields from reflection, and their comments and values from the source.
type jsonPage struct {
	strings.Builder
	t       *testing.T
	sources map[string][]*ast.GenDecl
}

func (p *jsonPage) table(typ reflect.Type) {
	p.WriteString("| Field | Type | Meaning |\n|---|---|---|\n")
	p.rows("", typ)
}

func jsonName(field reflect.StructField) (name string, optional bool) {
	name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
	if name == "-" || !field.IsExported() {
		return "", false
	}
	return cmp.Or(name, field.Name), strings.Contains(options, "omit")
}

func (p *jsonPage) rows(prefix string, typ reflect.Type) {
	for field := range typ.Fields() {
		name, optional := jsonName(field)
		if field.Anonymous && name != "" && !strings.Contains(string(field.Tag), `json:"`+name) {
			p.rows(prefix, field.Type)
			continue
		} else if name == "" {
			continue
		}
		words, path, inner := p.describe(field.Type)
		if optional {
			words += ", optional"
		}
		fmt.Fprintf(p, "| `%s%s` | %s | %s |\n", prefix, name, words, p.meaning(typ, field))
		if inner != nil {
			p.rows(prefix+name+path+".", inner)
		}
	}
}

// describe names a type. If that holds a struct with rows of its own, it also gives the struct and the path to it.
func (p *jsonPage) describe(typ reflect.Type) (words, path string, inner reflect.Type) {
	switch kind := typ.Kind(); {
	case kind == reflect.Pointer:
		return p.describe(typ.Elem())
	case sharedTitle(typ) != "":
		return link(sharedTitle(typ)), "", nil
	case typ.Name() == "Time":
		return "time", "", nil
	case typ == reflect.TypeFor[json.RawMessage]():
		return "object", "", nil
	case typ == reflect.TypeFor[[]byte]():
		return "base64", "", nil
	case kind == reflect.Slice:
		words, path, inner = p.describe(typ.Elem())
		return "list of " + words, "[]" + path, inner
	case kind == reflect.Map:
		words, path, inner = p.describe(typ.Elem())
		return "map of " + words, ".*" + path, inner
	case kind == reflect.Struct:
		return "object", "", typ
	case kind == reflect.String:
		return cmp.Or(p.values(typ), "string"), "", nil
	case kind == reflect.Bool:
		return "boolean", "", nil
	}
	return "number", "", nil
}

// specs lists the declarations of the package that a type of ours is in.
func (p *jsonPage) specs(typ reflect.Type) (specs []ast.Spec) {
	folder, ours := strings.CutPrefix(typ.PkgPath(), "github.com/oc-mco/oc-mco/")
	if ours && p.sources[folder] == nil {
		paths, _ := filepath.Glob(fixtures.Checkout(folder, "*.go"))
		for _, path := range mco.Filter(paths, func(path string) bool { return !strings.HasSuffix(path, "_test.go") }) {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
			if err != nil {
				p.t.Fatal(err)
			}
			for _, declaration := range file.Decls {
				if general, ok := declaration.(*ast.GenDecl); ok {
					p.sources[folder] = append(p.sources[folder], general)
				}
			}
		}
	}
	for _, declaration := range p.sources[folder] {
		specs = append(specs, declaration.Specs...)
	}
	return specs
}

// values lists the constants of a string type.
func (p *jsonPage) values(typ reflect.Type) string {
	var values []string
	for _, spec := range p.specs(typ) {
		if constant, ok := spec.(*ast.ValueSpec); ok && fmt.Sprint(constant.Type) == typ.Name() {
			for _, value := range constant.Values {
				literal, ok := value.(*ast.BasicLit)
				if !ok {
					// A part of the list would mislead.
					return ""
				} else if literal.Value != `""` {
					values = append(values, strings.ReplaceAll(literal.Value, `"`, "`"))
				}
			}
		}
	}
	if len(values) < 2 {
		return ""
	}
	return "one of " + strings.Join(values, ", ")
}

var goName = regexp.MustCompile(`\b[A-Z]\w*`)

// meaning is the field's comment, or else the nearest one above that also speaks of it. Go names become JSON names.
func (p *jsonPage) meaning(typ reflect.Type, field reflect.StructField) string {
	var comment string
	for _, spec := range p.specs(typ) {
		declared, ok := spec.(*ast.TypeSpec)
		if !ok || declared.Name.Name != typ.Name() {
			continue
		}
		for _, source := range declared.Type.(*ast.StructType).Fields.List {
			text := source.Doc.Text() + source.Comment.Text()
			own := slices.ContainsFunc(source.Names, func(name *ast.Ident) bool { return name.Name == field.Name })
			if (own && text != "") || slices.Contains(goName.FindAllString(text, -1), field.Name) {
				comment = text
			}
			if own {
				break
			}
		}
	}
	comment = goName.ReplaceAllStringFunc(comment, func(word string) string {
		if sibling, ok := typ.FieldByName(word); ok {
			if name, _ := jsonName(sibling); name != "" {
				return "`" + name + "`"
			}
		}
		return word
	})
	return strings.ReplaceAll(strings.Join(strings.Fields(comment), " "), "|", `\|`)
}

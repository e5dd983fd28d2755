//go:build unix

package offline

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

const module = "github.com/oc-mco/oc-mco/"

// compiled reads the packages below a checkout's pkg from Go's build cache, which make has filled with the same flags.
func compiled(t *testing.T, checkout string) (public []string, _ types.Importer) {
	t.Helper()
	list := harness.Start(t, append(os.Environ(), "CGO_ENABLED=0"),
		"go", "list", "-C", checkout, "-trimpath", "-buildvcs=false", "-tags", "embedagent", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}",
		"./pkg/...")
	files := map[string]string{}
	for line := range strings.Lines(list.Succeeds().Out()) {
		name, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if files[name] = file; strings.HasPrefix(name, module+"pkg/") && !strings.Contains(name, "/internal/") {
			public = append(public, name)
		}
	}
	return public, importer.ForCompiler(token.NewFileSet(), "gc", func(name string) (io.ReadCloser, error) { return os.Open(files[name]) })
}

// goAPI lists all that a program can reach from the exported names.
func goAPI(t *testing.T, checkout string) (api []string) {
	t.Helper()
	public, packages := compiled(t, checkout)
	for _, name := range public {
		imported, err := packages.Import(name)
		harness.Must(t, err)
		for _, identifier := range slices.DeleteFunc(imported.Scope().Names(), func(n string) bool { return !token.IsExported(n) }) {
			object, where := imported.Scope().Lookup(identifier), strings.TrimPrefix(name, module)+"."+identifier
			if constant, ok := object.(*types.Const); ok {
				api = append(api, where+" = "+constant.Val().ExactString())
			}
			api = append(api, partsOf(where, object.Type(), nil)...)
		}
	}
	return api
}

// partsOf spells our own types out, since one that is internal may get another name.
func partsOf(where string, typ types.Type, within []*types.Named) (parts []string) {
	inside := func(step string, part types.Type) { parts = append(parts, partsOf(where+step, part, within)...) }
	switch typ := types.Unalias(typ).(type) {
	case *types.Named:
		if home := typ.Obj().Pkg(); home == nil || !strings.HasPrefix(home.Path(), module) {
			return []string{where + " " + typ.String()}
		} else if slices.Contains(within, typ) {
			return nil
		}
		within = append(slices.Clone(within), typ)
		inside("", typ.Underlying())
		for method := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
			if method.Obj().Exported() {
				inside("."+method.Obj().Name(), method.Type())
			}
		}
	case *types.Struct:
		parts = append(parts, where+" struct")
		for i := range typ.NumFields() {
			if field := typ.Field(i); field.Exported() || field.Embedded() {
				parts = append(parts, fmt.Sprintf("%s.%s `%s`", where, field.Name(), typ.Tag(i)))
				inside("."+field.Name(), field.Type())
			}
		}
	case *types.Signature:
		parts = append(parts, fmt.Sprintf("%s takes %d, returns %d, variadic %t", where, typ.Params().Len(), typ.Results().Len(), typ.Variadic()))
		for i, variable := range slices.Concat(slices.Collect(typ.Params().Variables()), slices.Collect(typ.Results().Variables())) {
			inside(fmt.Sprintf("(%d)", i), variable.Type())
		}
	case *types.Pointer:
		inside("*", typ.Elem())
	case *types.Slice:
		inside("[]", typ.Elem())
	case *types.Map:
		inside("[key]", typ.Key())
		inside("[value]", typ.Elem())
	default:
		return []string{where + " " + typ.String()}
	}
	return parts
}

// The results' tags are the JSON fields of every command, also of those that need nodes.
func TestTheReleasesGoNamesAndJSONFieldsAreAllThere(t *testing.T) {
	keeps(t, "Go", goAPI(t, harness.Release(t)), goAPI(t, fixtures.Checkout()))
}

func TestTheReleasesGoExamplesCompile(t *testing.T) {
	examples := matches("(?s)```go\n(.*?)```", releasedManual(t))
	harness.Equal(t, "examples were found", len(examples) > 0, true)
	public, packages := compiled(t, fixtures.Checkout())
	for _, example := range examples {
		source := "package example\n"
		for _, name := range append(public, "context", "k8s.io/client-go/rest") {
			source += fmt.Sprintf("import %s %q\n", path.Base(name), name)
		}
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "example.go", source+"func _(ctx context.Context, restConfig *rest.Config) error {\n"+example+"return nil\n}", 0)
		harness.Must(t, err)
		checker := types.Config{Importer: packages, Error: func(err error) {
			// An example is a fragment, which leaves its results unused.
			if !strings.Contains(err.Error(), "and not used") {
				t.Errorf("%v in:\n%s", err, example)
			}
		}}
		_, _ = checker.Check("example", files, []*ast.File{file}, nil)
	}
}

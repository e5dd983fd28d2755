package create

import (
	"bytes"
	"cmp"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// File puts the local file From at Path.
type File struct {
	Path, From string
	// Mode defaults to that of the pool's present file, or else to 0755 for a script and 0644 for the rest.
	Mode *fs.FileMode
	// Exact keeps a byte order mark and CRLF in a text.
	Exact bool
}

// Units are local files, which have the names of their units or, with DropinFor, of drop-ins for that unit.
type Units struct {
	Files     []string
	DropinFor string
}

// draft is a config before it has a role. Its subject ends its usual name.
type draft struct {
	subject string
	forPool func(sources []*mco.Config) document
}

func fixed(subject string, d document) draft {
	return draft{subject, func([]*mco.Config) document { return d }}
}

func (f *facts) draftOf(options Options) (draft, error) {
	switch {
	case options.File.Path != "":
		return f.fileDraft(options.File, options.Stdin)
	case options.CA != "":
		return f.caDraft(options.CA, options.Stdin)
	case len(options.Units.Files) > 0:
		return unitDraft(options.Units)
	case len(options.KernelArguments) > 0:
		return argumentsDraft(options.KernelArguments)
	}
	return draft{}, errors.New("nothing was given to put in a config")
}

// maxInput is more than Butane can compress into the 1.5 MiB of a rendered config, for all but odd files.
const maxInput = 16 << 20

func readLocal(name string, stdin io.Reader) ([]byte, error) {
	if name != manifest.Stdin {
		opened, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		stdin = opened
	} else if stdin == nil {
		return nil, errors.New("there is no stdin to read")
	}
	contents, err := io.ReadAll(io.LimitReader(stdin, maxInput+1))
	if len(contents) > maxInput {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", name, maxInput>>20)
	}
	return contents, err
}

// asUnixText undoes what Windows does to a text, and leaves other contents alone.
func asUnixText(contents []byte) []byte {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), contents)
	if err != nil || diff.Binary(decoded) || (!bytes.Equal(decoded, contents) && bytes.ContainsRune(decoded, '\ufffd')) {
		return contents
	}
	return bytes.ReplaceAll(decoded, []byte("\r\n"), []byte("\n"))
}

func (f *facts) fileDraft(wanted File, stdin io.Reader) (draft, error) {
	if !path.IsAbs(wanted.Path) || path.Clean(wanted.Path) != wanted.Path || !isPlain([]byte(wanted.Path)) {
		return draft{}, fmt.Errorf("%q is not the full path of a file on a node, such as /etc/chrony.conf", wanted.Path)
	}
	contents, err := readLocal(wanted.From, stdin)
	if err != nil {
		return draft{}, err
	} else if len(contents) == 0 && wanted.From == manifest.Stdin {
		return draft{}, errors.New("stdin is empty; if you want an empty file on the nodes, name an empty file")
	}
	if converted := asUnixText(contents); !wanted.Exact && !bytes.Equal(converted, contents) {
		f.warnf("%s has CRLF or a byte order mark, so the nodes get it as UTF-8 with LF; --exact keeps its bytes", wanted.From)
		contents = converted
	}
	return f.fileOf(strings.TrimPrefix(wanted.Path, "/etc/"), wanted, contents), nil
}

func (f *facts) fileOf(subject string, wanted File, contents []byte) draft {
	return draft{subject, func(sources []*mco.Config) (d document) {
		entry := newFile(wanted.Path, 0o644, contents)
		if bytes.HasPrefix(contents, []byte("#!")) {
			entry.Mode = 0o755
		}
		for _, source := range mco.InMergeOrder(sources, f.rules()) {
			parsed := lint.ParsedOrEmpty(source)
			for _, present := range parsed.Files() {
				// Under another spelling of its path, the rendered config would have the file twice.
				if diff.SamePath(present.Path, wanted.Path) {
					entry.Path, entry.Mode = present.Path, octal(present.Mode)
				}
			}
			// Otherwise it would inherit the hash of the file that it replaces, and fail a first boot.
			if parsed.Hashed(entry.Path) {
				entry.Contents.Verification.Hash = fmt.Sprintf("sha512-%x", sha512.Sum512(contents))
			}
		}
		if wanted.Mode != nil {
			entry.Mode = octal(*wanted.Mode)
		}
		d.Storage.Files = []file{entry}
		return d
	}}
}

func (f *facts) caDraft(name string, stdin io.Reader) (draft, error) {
	contents, err := readLocal(name, stdin)
	contents = asUnixText(contents)
	switch {
	case err != nil:
		return draft{}, err
	case bytes.Contains(contents, []byte("PRIVATE KEY-----")):
		return draft{}, fmt.Errorf("%s holds a private key; give the certificates alone", name)
	case !diff.Binary(contents) && !bytes.Contains(contents, []byte(" CERTIFICATE-----")):
		return draft{}, fmt.Errorf("%s holds no certificate, in PEM or DER", name)
	}
	// One from stdin has no name, and must not take the place of another.
	stem := slug(strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)))
	stem = cmp.Or(stem, ondisk.Checksum(contents)[:8])
	return f.fileOf("ca-"+stem, File{Path: path.Join(path.Dir(ondisk.UserCABundlePath), stem+".crt")}, contents), nil
}

var (
	section        = regexp.MustCompile(`(?m)^\s*\[[\w-]+\]\s*$`)
	installSection = regexp.MustCompile(`(?m)^\s*\[Install\]\s*$`)
	unitName       = regexp.MustCompile(`^[\w:.@\\-]+$`)
)

func unitDraft(units Units) (draft, error) {
	var entries []unit
	for _, name := range units.Files {
		entry := unit{Name: filepath.Base(name)}
		if name == manifest.Stdin || !unitName.MatchString(entry.Name) {
			return draft{}, fmt.Errorf("%q is no name for a unit; the file needs the unit's name, such as backup.service", entry.Name)
		}
		contents, err := readLocal(name, nil)
		if contents = asUnixText(contents); err != nil {
			return draft{}, err
		} else if !isPlain(contents) || !section.Match(contents) {
			return draft{}, fmt.Errorf("%s is not a unit, which is plain text with a section such as [Service]", name)
		}
		// A template cannot be enabled, only an instance of it.
		entry.Enabled = units.DropinFor == "" && installSection.Match(contents) && !strings.Contains(entry.Name, "@.")
		entry.Contents = text(contents)
		entries = append(entries, entry)
	}
	var d document
	d.Systemd.Units = entries
	if units.DropinFor != "" {
		if !unitName.MatchString(units.DropinFor) {
			return draft{}, fmt.Errorf("--dropin-for is %q; use the name of a unit, such as kubelet.service", units.DropinFor)
		}
		d.Systemd.Units = []unit{{Name: units.DropinFor, Dropins: entries}}
	}
	return fixed(units.DropinFor+"-"+entries[0].Name, d), nil
}

func argumentKey(argument string) string {
	key, _, _ := strings.Cut(argument, "=")
	return key
}

func argumentsDraft(given []string) (draft, error) {
	if slices.ContainsFunc(given, func(a string) bool {
		return argumentKey(strings.TrimSpace(a)) == "" || !isPlain([]byte(a)) || strings.Count(a, `"`)%2 != 0
	}) {
		return draft{}, fmt.Errorf("%q are not all kernel arguments; use KEY or KEY=VALUE", given)
	}
	var d document
	d.OpenShift.KernelArguments = ondisk.KernelArguments(given...)
	return fixed("karg-"+argumentKey(d.OpenShift.KernelArguments[0]), d), nil
}

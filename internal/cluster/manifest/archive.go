package manifest

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// maxNesting stops an archive that holds itself. A .tar.gz counts twice.
const maxNesting = 6

func isArchiveName(name string) bool {
	return slices.ContainsFunc([]string{".tar", ".tar.gz", ".tgz", ".zip"}, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// readArchive streams an archive, and reports whether start is that of one.
func (w *walk) readArchive(e entry, start []byte, reader, source io.Reader) (bool, error) {
	const tarMagicAt = 257
	begins := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }
	var read func() error
	switch {
	case begins("\x1f\x8b"):
		read = func() error { return w.readGzip(e, reader) }
	case begins("PK\x03\x04"), begins("PK\x05\x06"):
		read = func() error { return w.readZip(e, reader, source) }
	case len(start) > tarMagicAt && bytes.HasPrefix(start[tarMagicAt:], []byte("ustar")) && bytes.IndexByte(start[:tarMagicAt], 0) >= 0:
		read = func() error { return w.readTar(e, reader) }
	case begins("\xfd7zXZ"), begins("BZh9"), begins("\x28\xb5\x2f\xfd"), begins("7z\xbc\xaf"), begins("Rar!"):
		return true, fmt.Errorf("%s is packed in a format other than tar, gzip and zip; unpack it and name the folder", e.name)
	default:
		return false, nil
	}
	e.archives++
	if e.archives > maxNesting {
		return true, fmt.Errorf("%s lies in too many archives within archives; unpack the outer ones", e.name)
	}
	if e.expansion == nil {
		e.expansion = &expansion{name: e.name}
		reader = bufio.NewReaderSize(e.expansion.countPacked(reader), sniffSize)
	}
	return true, read()
}

func (w *walk) readGzip(e entry, reader io.Reader) error {
	unpacked, err := gzip.NewReader(reader)
	if err != nil {
		return unreadable(e, err)
	}
	if err := w.read(e, e.expansion.limit(unpacked)); err != nil {
		return err
	}
	// The checksum comes last, behind the end of a tar.
	if _, err := io.CopyN(io.Discard, unpacked, 1<<20); err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, gzip.ErrHeader) {
		return unreadable(e, err)
	}
	return nil
}

func (w *walk) readTar(e entry, reader io.Reader) error {
	for archive := tar.NewReader(reader); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return unreadable(e, err)
		}
		member, err := w.member(e, header.Name, header.Typeflag == tar.TypeSymlink || header.Typeflag == tar.TypeLink)
		if err != nil {
			return err
		} else if header.Typeflag == tar.TypeReg && w.wants(member) {
			if err := w.read(member, archive); err != nil {
				return err
			}
		}
	}
}

func (w *walk) readZip(e entry, reader, source io.Reader) error {
	archive, err := openZip(e, reader, source)
	if err != nil {
		return unreadable(e, err)
	}
	for _, file := range archive.File {
		member, err := w.member(e, file.Name, file.Mode()&fs.ModeSymlink != 0)
		if err != nil {
			return err
		} else if !file.Mode().IsRegular() || !w.wants(member) {
			continue
		}
		contents, err := file.Open()
		if err != nil {
			return unreadable(member, err)
		}
		if err := errors.Join(w.read(member, e.expansion.limit(contents)), contents.Close()); err != nil {
			return err
		}
	}
	return nil
}

// openZip needs the index, which is at the end, so a stream must fit in memory.
func openZip(e entry, reader, source io.Reader) (*zip.Reader, error) {
	if file, isFile := source.(*os.File); isFile {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			e.expansion.packed = info.Size()
			return zip.NewReader(file, info.Size())
		}
	}
	data, err := io.ReadAll(io.LimitReader(reader, MaxSize+1))
	if err != nil {
		return nil, err
	} else if len(data) > MaxSize {
		return nil, fmt.Errorf("a zip in a pipe or another archive is limited to %d MiB, and must be a file of its own beyond that", MaxSize>>20)
	}
	return zip.NewReader(bytes.NewReader(data), int64(len(data)))
}

// member refuses a path that leads elsewhere. Nothing is unpacked, but what it stands for would be missed.
// An archive that only lies among the files, such as a sosreport, may have links that are not manifests.
func (w *walk) member(e entry, name string, isLink bool) (entry, error) {
	// Windows PowerShell writes backslashes into a zip.
	name = strings.ReplaceAll(name, `\`, "/")
	member := entry{name: e.name + "/" + path.Clean(name), inside: path.Clean(name), archives: e.archives, expansion: e.expansion}
	switch {
	case slices.Contains(strings.Split(name, "/"), ".."):
		return member, fmt.Errorf("%s holds %q, a path with .. in it, and is refused; if you trust it, unpack it and name the folder", e.name, name)
	case isLink && (e.named() || w.wants(member)):
		return member, fmt.Errorf("%s holds the link %q, and is refused; if you trust it, unpack it and name the folder", e.name, name)
	}
	return member, nil
}

func unreadable(e entry, err error) error {
	for _, damage := range []error{io.ErrUnexpectedEOF, gzip.ErrChecksum, gzip.ErrHeader, tar.ErrHeader, zip.ErrFormat, zip.ErrChecksum} {
		if errors.Is(err, damage) {
			return fmt.Errorf("%s is cut short or damaged (%w); copy or download it again", e.name, err)
		}
	}
	return fmt.Errorf("cannot read %s: %w", e.name, err)
}

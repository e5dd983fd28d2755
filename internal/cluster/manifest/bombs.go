package manifest

import (
	"bytes"
	"fmt"
	"io"
	"regexp"

	yamlv3 "go.yaml.in/yaml/v3"
)

// These bound what a small archive can cost. Real ones stay several times below them.
const (
	// mostDeflation is a little over what one layer of gzip can reach.
	mostDeflation = 1100
	// Manifests may weigh freeWeight, and weightPerByte for each packed byte.
	freeWeight, weightPerByte = 96 << 20, 600
	// valueWeight is roughly the memory that parsing takes for one value, and textWeight for each byte of it.
	valueWeight, textWeight = 100, 2
	// mostAliased is how much aliases may add to a file.
	mostAliased = 16 << 20
)

// expansion compares what has come out of an archive, and those within it, with what has been read of it.
type expansion struct {
	name                     string
	packed, unpacked, weight int64
}

func (x *expansion) bomb() error {
	return fmt.Errorf("%s unpacks to hundreds of times its size, like a gzip bomb, which is over the limit; if you trust it, unpack it first", x.name)
}

// weigh is for each manifest, before it is parsed. x is nil outside an archive.
func (x *expansion) weigh(data []byte) error {
	if x == nil {
		return nil
	}
	x.weight += textWeight * int64(len(data))
	for _, separator := range []string{"\n", ",", "- "} {
		x.weight += valueWeight * int64(bytes.Count(data, []byte(separator)))
	}
	if x.weight > freeWeight+weightPerByte*x.packed {
		return x.bomb()
	}
	return nil
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(p []byte) (int, error) { return read(p) }

func (x *expansion) countPacked(reader io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		n, err := reader.Read(p)
		x.packed += int64(n)
		return n, err
	})
}

// limit stops archives within archives, whose ratios multiply.
func (x *expansion) limit(reader io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		n, err := reader.Read(p)
		x.unpacked += int64(n)
		if x.unpacked > 2*MaxSize+mostDeflation*x.packed {
			return n, x.bomb()
		}
		return n, err
	})
}

var anchor = regexp.MustCompile(`&[\w-]`)

// ErrAliasBomb is the error of a document whose aliases add too much.
var ErrAliasBomb = fmt.Errorf("its aliases expand to over the limit of %d MiB, like a YAML bomb; write the values out", mostAliased>>20)

// CheckAliases goes by size. The YAML library only counts values, and so lets a long text be repeated without end.
// It adds what this document's aliases do to a sum, which holds for all that is in memory at once.
func CheckAliases(text []byte, sum *int) error {
	var tree yamlv3.Node
	if !bytes.Contains(text, []byte("*")) || !anchor.Match(text) {
		return nil
	} else if err := yamlv3.Unmarshal(text, &tree); err != nil {
		return err
	}
	sizes, added := map[*yamlv3.Node]int{}, *sum
	var measure func(*yamlv3.Node) int
	measure = func(node *yamlv3.Node) int {
		// An anchor comes before its aliases, so its size is known.
		if node.Alias != nil {
			added = min(added+sizes[node.Alias], mostAliased+1)
			return sizes[node.Alias]
		}
		size := valueWeight + len(node.Value)
		for _, child := range node.Content {
			size = min(size+measure(child), mostAliased+1)
		}
		if node.Anchor != "" {
			sizes[node] = size
		}
		return size
	}
	measure(&tree)
	if *sum = added; added > mostAliased {
		return ErrAliasBomb
	}
	return nil
}

package ignition

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// WithFragments has Ignition merge further configs over the served one, and drops
// the inline ones for which replaced is true. Unlike WithPool, it lays the JSON out anew.
func (p *Pointer) WithFragments(fragments [][]byte, replaced func(fragment []byte) bool) (*Pointer, error) {
	if !strings.HasPrefix(p.Version(), "3.") || p.fields.Ignition.Config.Replace.Source.value != "" {
		return nil, errors.New("only a pointer config of Ignition spec 3 that uses merge can take a fragment")
	}
	var tree map[string]any
	decoder := json.NewDecoder(bytes.NewReader(p.raw))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, err
	}
	section, _ := tree["ignition"].(map[string]any)
	config, _ := section["config"].(map[string]any)
	entries, _ := config["merge"].([]any)
	if config == nil || len(entries) != len(p.fields.Ignition.Config.Merge) {
		return nil, errors.New("its key ignition.config.merge is not in lower case")
	}
	for i, entry := range slices.Backward(p.fields.Ignition.Config.Merge) {
		if contents, err := DecodeSource(entry.Source.value, entry.Compression); err == nil && replaced(contents) {
			entries = slices.Delete(entries, i, i+1)
		}
	}
	for _, fragment := range fragments {
		entries = append(entries, inline(fragment, p.Version() >= "3.1"))
	}
	config["merge"] = entries
	raw, err := json.Marshal(tree)
	if err != nil {
		return nil, err
	}
	return ParsePointer(raw)
}

func inline(contents []byte, mayCompress bool) map[string]string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	// A buffer takes every write.
	_, _ = writer.Write(contents)
	_ = writer.Close()
	if mayCompress && packed.Len() < len(contents) {
		return map[string]string{"source": dataURL(packed.Bytes()), "compression": "gzip"}
	}
	return map[string]string{"source": dataURL(contents)}
}

// NewPointer asks a config server for a pool's config, in a spec that every supported boot image reads.
func NewPointer(url string, authority []byte) (*Pointer, error) {
	type resources = []map[string]string
	raw, err := json.Marshal(map[string]map[string]any{"ignition": {
		"version": "3.2.0", "config": map[string]resources{"merge": {{"source": url}}},
		"security": map[string]map[string]resources{"tls": {"certificateAuthorities": {inline(authority, false)}}},
	}})
	if err != nil {
		return nil, err
	}
	return ParsePointer(raw)
}

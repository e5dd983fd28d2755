package ondisk

import (
	"bytes"
	"crypto/fips140"
	"crypto/md5"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

var nameSalt, _ = hex.DecodeString("107ccee48b38afaf4fe586769d9ad36e195d2ffdac6a2507ae0da0b96e115734db830cceda8d7487" +
	"bcb5c097e93e7ea54053b3770fa8d0c5926b3ae385bcee1a211aebca20ad1fea2990944f06ce1716")

var poolName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]*$`)

// RenderedName is the name that the operator gives a pool's rendered config.
func RenderedName(pool, hash string) string { return "rendered-" + pool + "-" + hash }

// SplitRenderedName undoes RenderedName.
func SplitRenderedName(name string) (pool, hash string, ok bool) {
	rest, rendered := strings.CutPrefix(name, "rendered-")
	dash := strings.LastIndexByte(rest, '-')
	if !rendered || dash < 1 {
		return "", "", false
	}
	pool, hash = rest[:dash], rest[dash+1:]
	if len(hash) != 32 || strings.Trim(hash, "0123456789abcdef") != "" || !poolName.MatchString(pool) {
		return "", "", false
	}
	return pool, hash, true
}

// SpecHash is the hash in a rendered config's name, from its spec as JSON. It
// detects corruption, not tampering.
func SpecHash(spec []byte) (string, error) {
	fields, err := specFields(spec)
	if err != nil {
		return "", err
	}
	return hashFields(fields)
}

// SpecHashes lists those that a config with this spec may be named by. A malformed one has none.
func SpecHashes(spec []byte) (hashes []string) {
	fields, err := specFields(spec)
	if err != nil {
		return nil
	}
	add := func() {
		if hash, err := hashFields(fields); err == nil {
			hashes = append(hashes, hash)
		}
	}
	// A config rendered before 4.12 was hashed without this field, and a newer
	// daemon adds it, empty, to its copy on disk.
	const addedLater = "baseOSExtensionsContainerImage"
	add()
	if fields[addedLater] == "" {
		delete(fields, addedLater)
		add()
	}
	return hashes
}

// specFields decodes generically because every key counts, known or not.
func specFields(spec []byte) (map[string]any, error) {
	var fields map[string]any
	decoder := json.NewDecoder(bytes.NewReader(spec))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		return nil, fmt.Errorf("reading spec: %w", err)
	}
	return fields, nil
}

func hashFields(fields map[string]any) (string, error) {
	text, err := yaml.Marshal(fields)
	if err != nil {
		return "", fmt.Errorf("hashing spec: %w", err)
	}
	// The operator's MD5 only names a config, and protects nothing.
	var sum [md5.Size]byte
	fips140.WithoutEnforcement(func() { sum = md5.Sum(slices.Concat(nameSalt, text)) })
	return fmt.Sprintf("%x", sum), nil
}

package ignition

import (
	"bytes"
	"compress/gzip"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Pointer is the small config in a user-data secret that sends a new machine
// to the config server. It is edited as text, so nothing else in it changes.
type Pointer struct {
	raw    []byte
	fields pointerFields
	server *url.URL
}

type pointerFields struct {
	Ignition struct {
		Version string
		Config  struct {
			Merge, Append []pointerResource
			Replace       pointerResource
		}
		Security struct {
			TLS struct{ CertificateAuthorities []pointerResource }
		}
	}
}

type pointerResource struct {
	Source       jsonString
	Compression  string
	Verification struct{ Hash string }
}

// jsonString remembers how a string was spelt, to find it again in the text.
type jsonString struct {
	value   string
	literal []byte
}

func (s *jsonString) UnmarshalJSON(literal []byte) error {
	s.literal = bytes.Clone(literal)
	return json.Unmarshal(literal, &s.value)
}

var serverPath = regexp.MustCompile(`^/config/[^/]+$`)

// ParsePointer reads a pointer config of spec 2 or 3. It must name exactly one
// config server URL, of the form https://HOST/config/POOL.
func ParsePointer(raw []byte) (*Pointer, error) {
	p := &Pointer{raw: bytes.Clone(raw)}
	if err := json.Unmarshal(raw, &p.fields); err != nil {
		return nil, fmt.Errorf("it is not an Ignition config in JSON: %w", err)
	}
	if version := p.Version(); !strings.HasPrefix(version, "2.") && !strings.HasPrefix(version, "3.") {
		return nil, fmt.Errorf("its ignition.version is %q, not 2.x or 3.x", version)
	}
	switch servers := p.servers(); {
	case len(servers) == 0:
		return nil, errors.New("it names no config server URL (https://HOST:22623/config/POOL) under ignition.config")
	case len(servers) > 1:
		return nil, fmt.Errorf("it names %d config server URLs, so it is not known which to change", len(servers))
	default:
		var err error
		p.server, err = url.Parse(servers[0].Source.value)
		return p, err
	}
}

// servers prefers URLs on the server's own ports, since a site may merge in
// further configs from paths that look the same.
func (p *Pointer) servers() []pointerResource {
	config := p.fields.Ignition.Config
	var onServerPort, elsewhere []pointerResource
	for _, resource := range slices.Concat(config.Merge, config.Append, []pointerResource{config.Replace}) {
		source, err := url.Parse(resource.Source.value)
		switch {
		case err != nil || !strings.HasPrefix(source.Scheme, "http") || !serverPath.MatchString(source.Path):
		case source.Port() == "22623" || source.Port() == "22624":
			onServerPort = append(onServerPort, resource)
		default:
			elsewhere = append(elsewhere, resource)
		}
	}
	if len(onServerPort) > 0 {
		return onServerPort
	}
	return elsewhere
}

// Version is the pointer's Ignition spec.
func (p *Pointer) Version() string { return p.fields.Ignition.Version }

// URL is where the machine fetches its config, with any password masked.
func (p *Pointer) URL() string { return p.server.Redacted() }

// Pool is the pool that the URL asks for.
func (p *Pointer) Pool() string { return strings.TrimPrefix(p.server.Path, "/config/") }

// Bytes is the pointer config as JSON.
func (p *Pointer) Bytes() []byte { return bytes.Clone(p.raw) }

// WithPool returns a pointer that differs only in the pool of its URL.
func (p *Pointer) WithPool(pool string) (*Pointer, error) {
	if pool == p.Pool() {
		return p, nil
	}
	server := p.servers()[0]
	if server.Verification.Hash != "" {
		return nil, errors.New("it pins the hash of the served config, which another pool's config cannot match")
	}
	value := server.Source.value
	end := strings.IndexAny(value+"?", "?#")
	start := strings.LastIndex(value[:end], "/") + 1
	var literal bytes.Buffer
	encoder := json.NewEncoder(&literal)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value[:start] + url.PathEscape(pool) + value[end:]); err != nil {
		return nil, err
	}
	// The same text may also stand in another field, so try each place.
	old := server.Source.literal
	for at := 0; ; at += len(old) {
		offset := bytes.Index(p.raw[at:], old)
		if offset < 0 {
			return nil, fmt.Errorf("%q cannot be put in the config server URL", pool)
		}
		at += offset
		edited, err := ParsePointer(slices.Concat(p.raw[:at], bytes.TrimSpace(literal.Bytes()), p.raw[at+len(old):]))
		if err == nil && edited.Pool() == pool {
			return edited, nil
		}
	}
}

var inlineSource = regexp.MustCompile(`"data:(?:[^"\\]|\\.)*"`)

// InlineContents decodes every data URL in the pointer, wherever it stands, and those in its fragments.
func (p *Pointer) InlineContents() [][]byte {
	all := inlineIn(p.raw)
	for _, contents := range slices.Clone(all) {
		all = append(all, inlineIn(contents)...)
	}
	return all
}

func inlineIn(document []byte) (all [][]byte) {
	for _, literal := range inlineSource.FindAll(document, -1) {
		var source string
		if json.Unmarshal(literal, &source) != nil {
			continue
		}
		for _, compression := range []string{"gzip", ""} {
			if contents, err := DecodeSource(source, compression); err == nil {
				all = append(all, contents)
				break
			}
		}
	}
	return all
}

// Authorities decodes each entry of certificateAuthorities. An entry may be a
// bundle, and is empty if it is remote or holds no readable certificate.
func (p *Pointer) Authorities() [][]*x509.Certificate {
	var entries [][]*x509.Certificate
	for _, resource := range p.fields.Ignition.Security.TLS.CertificateAuthorities {
		var bundle []*x509.Certificate
		if contents, err := DecodeSource(resource.Source.value, resource.Compression); err == nil {
			for block, rest := pem.Decode(contents); block != nil; block, rest = pem.Decode(rest) {
				if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
					bundle = append(bundle, certificate)
				}
			}
		}
		entries = append(entries, bundle)
	}
	return entries
}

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

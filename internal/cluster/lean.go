package cluster

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/klauspost/compress/gzip"
	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/oc-mco/oc-mco/internal/cluster/retry"
)

// unused names the protobuf fields that nothing here reads, by number. A field with children loses only those.
type unused map[protowire.Number]unused

var (
	// status.images is most of a node.
	unusedOfNode = unused{3: {8: nil}}
	// metadata.managedFields, and the spec's volumes, containers and initContainers.
	unusedOfPod = unused{1: {17: nil}, 2: {1: nil, 2: nil, 20: nil}}
)

// maxObject is far more than etcd stores.
const maxObject = 64 << 20

// A protobuf answer starts with envelope. Its listField is the list, in which each itemField is an object.
const envelope, listField, itemField = "k8s\x00", 2, 2

type message[T any] interface {
	*T
	Unmarshal([]byte) error
}

// leanList decodes a long list of a core kind as it arrives, and never holds it whole. On 2,000 nodes, client-go's List
// takes nearly twice the processor time and allocates seven times as much; see BenchmarkNodeList in test/bench.
func leanList[T any, P message[T]](ctx context.Context, c *Cluster, kind Kind, namespace string, options metav1.ListOptions,
	drop unused) (items []*T, list metav1.ListMeta, err error) {
	request := c.Core.CoreV1().RESTClient().Get().NamespaceIfScoped(namespace, namespace != "").Resource(kind.Resource).
		VersionedParams(&options, scheme.ParameterCodec)
	if !c.REST.DisableCompression {
		// Asking for it ourselves lets us use a faster reader than net/http's.
		request = request.SetHeader("Accept-Encoding", "gzip")
	}
	var refused error
	err = retry.Briefly.Do(ctx, func(ctx context.Context) error {
		var body io.ReadCloser
		if body, refused = request.Stream(forLongList(ctx)); refused != nil {
			return nil // The transport has tried enough.
		}
		defer body.Close()
		items, list, err = decodeList[T, P](body, drop)
		return err
	})
	return items, list, cmp.Or(refused, err)
}

func decodeList[T any, P message[T]](body io.Reader, drop unused) (items []*T, list metav1.ListMeta, err error) {
	reader := bufio.NewReaderSize(body, 256<<10)
	if start, _ := reader.Peek(2); string(start) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(reader)
		if err != nil {
			return nil, list, err
		}
		reader = bufio.NewReader(unpacked)
	}
	if start, _ := reader.Peek(len(envelope)); string(start) != envelope {
		var whole struct {
			Metadata metav1.ListMeta
			Items    []*T
		}
		err = json.NewDecoder(reader).Decode(&whole)
		return whole.Items, whole.Metadata, err
	}
	_, _ = reader.Discard(len(envelope))
	left, err := skipToList(reader)
	var field, kept []byte
	var number protowire.Number
	for size := 0; err == nil && left > 0; left -= protowire.SizeTag(number) + protowire.SizeBytes(size) {
		if number, size, err = fieldHeader(reader); err != nil || size > maxObject {
			return nil, list, cmp.Or(err, errMalformedList)
		}
		field = slices.Grow(field[:0], size)[:size]
		if _, err = io.ReadFull(reader, field); err == nil && number == itemField {
			items = append(items, new(T))
			kept = drop.from(field, kept[:0])
			err = P(items[len(items)-1]).Unmarshal(kept)
		} else if err == nil {
			err = list.Unmarshal(field)
		}
	}
	if err != nil {
		return nil, list, err
	}
	// Read to the end, where the checksum is. A second list would replace the first.
	if _, err = skipToList(reader); !errors.Is(err, io.EOF) {
		return nil, list, cmp.Or(err, errMalformedList)
	}
	return items, list, nil
}

// skipToList reads the envelope up to a list's bytes.
func skipToList(reader *bufio.Reader) (size int, err error) {
	for {
		number, size, err := fieldHeader(reader)
		if err != nil || number == listField {
			return size, err
		}
		if _, err := reader.Discard(size); err != nil {
			return 0, err
		}
	}
}

var errMalformedList = errors.New("the server's list is malformed")

// fieldHeader reads up to a field's bytes. An envelope and a list have no other type of field.
func fieldHeader(reader io.ByteReader) (protowire.Number, int, error) {
	tag, tagErr := binary.ReadUvarint(reader)
	size, err := binary.ReadUvarint(reader)
	number, kind := protowire.DecodeTag(tag)
	if err = cmp.Or(tagErr, err); err == nil && (!number.IsValid() || kind != protowire.BytesType || size > math.MaxInt) {
		err = errMalformedList
	}
	return number, int(size), err
}

// from appends a message without the unused fields. It leaves what is malformed for the decoder to report.
func (u unused) from(message, kept []byte) []byte {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return append(kept, message...)
		}
		if children, named := u[number]; !named || kind != protowire.BytesType {
			kept = append(kept, message[:size]...)
		} else if children != nil {
			inner, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			kept = protowire.AppendBytes(protowire.AppendTag(kept, number, kind), children.from(inner, nil))
		}
		message = message[size:]
	}
	return kept
}

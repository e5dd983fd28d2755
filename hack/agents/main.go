// Command agents packs the agents that the plugin embeds: agents OUT.tar.zst AGENT...
package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"
)

// window is longer than an agent, so that each can refer to the names and tables of the one before it.
const window = 16 << 20

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: agents OUT.tar.zst AGENT...")
	}
	if err := pack(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func pack(out string, agents []string) error {
	var packed bytes.Buffer
	stream, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	archive := tar.NewWriter(stream)
	for _, path := range agents {
		agent, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := archive.WriteHeader(&tar.Header{Name: filepath.Base(path), Mode: 0o755, Size: int64(len(agent))}); err != nil {
			return err
		}
		if _, err := archive.Write(agent); err != nil {
			return err
		}
	}
	if err := errors.Join(archive.Close(), stream.Close()); err != nil {
		return err
	}
	return os.WriteFile(out, packed.Bytes(), 0o644)
}

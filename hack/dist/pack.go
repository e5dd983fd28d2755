package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"testing/fstest"
	"time"
)

// epoch stands in for every time, so that the same program gives the same archive. A zip has none earlier.
var epoch = time.Date(1980, 1, 2, 0, 0, 0, 0, time.UTC)

func (a archive) pack(program string) ([]byte, error) {
	files := fstest.MapFS{a.Program: {Mode: 0o755, ModTime: epoch}, "LICENSE": {Mode: 0o644, ModTime: epoch}}
	var programErr, licenceErr error
	files[a.Program].Data, programErr = os.ReadFile(program)
	files["LICENSE"].Data, licenceErr = os.ReadFile("LICENSE")
	if err := errors.Join(programErr, licenceErr); err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	var err error
	if a.OS == "windows" {
		writer := zip.NewWriter(&packed)
		err = errors.Join(writer.AddFS(files), writer.Close())
	} else {
		compressor := gzip.NewWriter(&packed)
		writer := tar.NewWriter(compressor)
		err = errors.Join(writer.AddFS(files), writer.Close(), compressor.Close())
	}
	return packed.Bytes(), err
}

package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"
)

func TestAnArchiveDependsOnNothingButItsContents(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, a := range []archive{{OS: "linux", Program: "oc-mco"}, {OS: "windows", Program: "oc-mco.exe"}} {
		var packed [2][]byte
		for i := range packed {
			program := fmt.Sprint(a.OS, i)
			err := errors.Join(os.WriteFile(program, []byte("a program"), []os.FileMode{0o600, 0o755}[i]), os.WriteFile("LICENSE", nil, 0o600),
				os.Chtimes(program, time.Time{}, time.Unix(int64(i)*1e9, 0)))
			if err == nil {
				packed[i], err = a.pack(program)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(packed[0], packed[1]) {
			t.Errorf("two archives for %s differ", a.OS)
		}
		if _, err := zip.NewReader(bytes.NewReader(packed[0]), int64(len(packed[0]))); (err == nil) != (a.OS == "windows") {
			t.Errorf("reading the archive for %s as a zip gave %v", a.OS, err)
		}
	}
}

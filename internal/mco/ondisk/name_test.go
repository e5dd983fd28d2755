package ondisk

import (
	"slices"
	"strings"
	"testing"
)

const (
	emptySpec = `{"config":{"ignition":{"version":"3.2.0"}},"kernelType":"default","kernelArguments":[],"extensions":[],` +
		`"osImageURL":"","baseOSExtensionsContainerImage":"","fips":false}`
	emptyHash = "a4f264e8843b3d07a8541cd8c85fb5b6"
)

func TestSpecHashCoversEveryKey(t *testing.T) {
	if got, err := SpecHash([]byte(emptySpec)); got != emptyHash {
		t.Fatalf("got %s, %v", got, err)
	}
	for _, altered := range []string{
		strings.Replace(emptySpec, `"extensions":[]`, `"extensions":null`, 1),
		strings.Replace(emptySpec, `,"fips":false`, ``, 1),
		strings.Replace(emptySpec, `"fips":false`, `"fips":false,"new":1`, 1),
		"null", "{",
	} {
		if slices.Contains(SpecHashes([]byte(altered)), emptyHash) {
			t.Errorf("matches although altered: %s", altered)
		}
	}
}

func TestACopyMayAddTheFieldThatOldConfigsLack(t *testing.T) {
	hash, err := SpecHash([]byte(strings.Replace(emptySpec, `"baseOSExtensionsContainerImage":"",`, "", 1)))
	if err != nil || !slices.Contains(SpecHashes([]byte(emptySpec)), hash) {
		t.Errorf("no match: %v", err)
	}
	if slices.Contains(SpecHashes([]byte(strings.Replace(emptySpec, `Image":""`, `Image":"x"`, 1))), hash) {
		t.Error("matches although the field is set")
	}
}

func TestMissingKernelArguments(t *testing.T) {
	got := MissingKernelArguments([]string{"a=1 b", `c="x y"`, "d"}, `root=/ a=1 "c=x y" dd`+"\n")
	if !slices.Equal(got, []string{"b", "d"}) {
		t.Errorf("got %q", got)
	}
}

func TestLeftoversAreOnlyWhatTheAbandonedUpdateWrote(t *testing.T) {
	written := FileState{Checksum: Checksum([]byte("bad"))}
	disk := Disk{Files: map[string]FileState{"/new": written, "/kept": written, "/users-own": {Checksum: "other"}}}
	var abandoned []Entry
	for _, path := range []string{"/new", "/kept", "/users-own", "/never-written"} {
		abandoned = append(abandoned, Entry{Path: path, Contents: []byte("bad")})
	}
	if got := Leftovers(abandoned, disk, []Entry{{Path: "/kept"}}); !slices.Equal(got, []string{"/new"}) {
		t.Errorf("got %q", got)
	}
}

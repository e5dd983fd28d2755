package node

import (
	"archive/tar"
	"bytes"
	"debug/buildinfo"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/build"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

var elfMachines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64, "ppc64le": elf.EM_PPC64, "s390x": elf.EM_S390}

// findAgent prefers the named file, then the embedded agent, then one beside the plugin.
func findAgent(named, arch string) ([]byte, error) {
	command := advice.Local("env CGO_ENABLED=0 GOOS=linux GOARCH={name} go build -o mco-agent ./cmd/mco-agent", arch)
	remedy := fmt.Sprintf("build one with %s in the source tree", command)
	if named != "" {
		agent, err := readAgent(named, arch)
		if err != nil {
			return nil, fmt.Errorf("--agent-binary: %w; %s", err, remedy)
		}
		return agent, nil
	}
	name := "mco-agent-linux-" + arch
	if agent, err := unpackAgent(embeddedAgents, name); !errors.Is(err, io.EOF) {
		return agent, err
	}
	if self, err := os.Executable(); err == nil {
		for _, candidate := range []string{name, "mco-agent"} {
			if agent, err := readAgent(filepath.Join(filepath.Dir(self), candidate), arch); err == nil {
				return agent, nil
			}
		}
	}
	return nil, fmt.Errorf("this build has no mco-agent for linux/%s; %s and pass --agent-binary or, if pods run on the node, pass --image", arch, remedy)
}

// unpackAgent gives io.EOF if the archive lacks that agent.
func unpackAgent(packed []byte, name string) ([]byte, error) {
	stream, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if err != nil {
			return nil, err
		} else if header.Name == name {
			return io.ReadAll(archive)
		}
	}
}

func readAgent(path, arch string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if program, err := elf.NewFile(bytes.NewReader(data)); err != nil || program.Machine != elfMachines[arch] {
		return nil, fmt.Errorf("%s is not a program for linux/%s", path, arch)
	}
	// Whatever this is will run as root on a node.
	if info, err := buildinfo.Read(bytes.NewReader(data)); err != nil || !strings.HasSuffix(info.Path, "/cmd/mco-agent") {
		return nil, fmt.Errorf("%s is not mco-agent", path)
	}
	return data, nil
}

// needsLibc is true of what go install builds where there is a C compiler. That runs on a node whose C library is new enough.
func needsLibc(agent []byte) bool {
	program, err := elf.NewFile(bytes.NewReader(agent))
	return err == nil && slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

// AgentVersions gives the version of the agent that each architecture would get, where there is one.
func AgentVersions() map[string]string {
	versions := map[string]string{}
	for arch := range elfMachines {
		if agent, err := findAgent("", arch); err == nil {
			info, _ := buildinfo.Read(bytes.NewReader(agent))
			versions[arch] = build.VersionOf(info)
		}
	}
	return versions
}

// AddInstall asks for what InstallOn needs.
func (q *Query) AddInstall() {
	q.Paths = append(q.Paths, ondisk.InstallPaths...)
	q.ConfigNames = append(q.ConfigNames, ondisk.HealthyConfigPath)
}

// InstallOn judges the installed agent. A node that is not Done needs its older copy, so that is not outdated.
func (a *Access) InstallOn(node mco.Node, reading *Reading) (state ondisk.InstallState, reasons []string) {
	healthyOn := ""
	if node.Done() && node.Ready() {
		healthyOn = node.Current()
	}
	// Without an agent to compare with, the installed one is not judged.
	agent, _ := a.AgentChecksum(node)
	return ondisk.InstallOn(reading.Disk, reading.ConfigNames[ondisk.HealthyConfigPath], agent, healthyOn)
}

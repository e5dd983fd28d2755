// Command image packs mco-agent or oc-mco into a multi-arch image, for make image.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/oc-mco/oc-mco/hack/ociimage"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// recipes has each image without its programs. A debug pod runs the agent as root, and the plugin needs no privilege.
var recipes = map[string]ociimage.Image{
	"mco-agent": {Path: ondisk.ImageAgentPath, Command: []string{ondisk.ImageAgentPath}},
	"oc-mco":    {Path: "/oc-mco", Command: []string{"/oc-mco"}, User: "65532"},
}

func main() {
	log.SetFlags(0)
	push := flag.Bool("push", false, "also push it, with the credentials of docker login or podman login")
	if flag.Parse(); flag.NArg() < 4 {
		log.Fatal("usage: image [-push] (mco-agent | oc-mco) NAME ARCHIVE ARCH=PROGRAM...")
	}
	if err := run(recipes[flag.Arg(0)], flag.Arg(1), flag.Arg(2), flag.Args()[3:], *push); err != nil {
		log.Fatal(err)
	}
}

func run(recipe ociimage.Image, reference, archive string, programs []string, push bool) error {
	// A name without a registry must not end up at Docker Hub.
	tag, err := name.NewTag(reference, name.WithDefaultRegistry("localhost"))
	if err != nil {
		return fmt.Errorf("%q is not REGISTRY/NAME:TAG; check REGISTRY and TAG", reference)
	} else if push && tag.RegistryStr() == "localhost" {
		return errors.New("there is nowhere to push to; set REGISTRY")
	}
	recipe.Programs = map[string][]byte{}
	for _, pair := range programs {
		arch, path, _ := strings.Cut(pair, "=")
		if recipe.Programs[arch], err = os.ReadFile(path); err != nil {
			return err
		}
	}
	built, err := recipe.Build()
	if err == nil {
		err = ociimage.Save(built, reference, archive)
	}
	if err != nil {
		return err
	}
	fmt.Printf("wrote %s: %s for %s\n", archive, reference, strings.Join(slices.Sorted(maps.Keys(recipe.Programs)), ", "))
	if !push {
		return nil
	} else if err := remote.WriteIndex(tag, built, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("pushing %s, which needs docker login or podman login: %w", reference, err)
	}
	digest, err := built.Digest()
	fmt.Printf("pushed %s@%s\n", reference, digest)
	return err
}

// Command image packs mco-agent into its minimal image, for make image.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/oc-mco/oc-mco/internal/image"
	"github.com/oc-mco/oc-mco/internal/ondisk"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 5 {
		log.Fatal("usage: image AGENT ARCH TAG ARCHIVE")
	}
	agent, arch, tag, archive := os.Args[1], os.Args[2], os.Args[3], os.Args[4]
	program, err := os.ReadFile(agent)
	if err != nil {
		log.Fatal(err)
	}
	minimal := image.Image{Tag: tag, Arch: arch, Path: ondisk.ImageAgentPath, Program: program, Command: []string{ondisk.ImageAgentPath}}
	if err := minimal.Write(archive); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("wrote %s: %s for linux/%s\n", archive, tag, arch)
}

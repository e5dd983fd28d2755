// Command picture runs commands on a terminal and draws their output as an SVG, for the README. In make lab-shell:
//
//	go run ./hack/picture 'oc mco status' 'oc mco doctor' >docs/status-and-doctor.svg
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
)

const columns = 120

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: picture COMMAND...")
	}
	screen := ""
	for _, command := range os.Args[1:] {
		// script of util-linux gives the command a terminal, and so colour.
		output, err := exec.Command("script", "--quiet", "--command", fmt.Sprintf("stty cols %d; TERM=xterm %s", columns, command), os.DevNull).Output()
		if err != nil {
			log.Fatalf("running %s: %v", command, err)
		}
		screen += fmt.Sprintf("\x1b[1m$ %s\x1b[0m\n%s\n", command, output)
	}
	fmt.Print(draw(screen))
}

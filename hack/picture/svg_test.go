package main

import (
	"encoding/xml"
	"slices"
	"testing"
)

func TestColouredTextKeepsItsColumn(t *testing.T) {
	type text struct {
		X    int    `xml:"x,attr"`
		Fill string `xml:"fill,attr"`
		Text string `xml:",chardata"`
	}
	var picture struct {
		Texts []text `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(draw("a → <b> \x1b[31mDegraded\x1b[0m\r\n  c\r\n")), &picture); err != nil {
		t.Fatal(err)
	}
	want := []text{{margin, "", "a → <b> "}, {margin + 8*cellWidth, "#ff7b72", "Degraded"}, {margin, "", "  c"}}
	if !slices.Equal(picture.Texts, want) {
		t.Errorf("got %v, want %v", picture.Texts, want)
	}
}

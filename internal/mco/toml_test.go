package mco_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco"
)

func TestTOMLIsReadUnlessItWouldCostTooMuch(t *testing.T) {
	numbered := func(count int, format string) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	const mirror = "[[registry]]\nlocation = \"registry.example.com/%[1]d\"\n[[registry.mirror]]\nlocation = \"mirror.eu.example.com/%[1]d\"\n"
	for name, test := range map[string]struct {
		text string
		want error
	}{
		"10,000 mirrors":                          {numbered(10_000, mirror), nil},
		"a long key":                              {strings.Repeat("a.", 50_000) + "a = 1", mco.ErrTooIntricate},
		"many keys of a long one":                 {"[" + strings.Repeat("a.", 500) + "a]\n" + numbered(50_000, "k%d=1\n"), mco.ErrTooIntricate},
		"many keys of a long name":                {"[" + strings.Repeat("a", 20_000) + "]\n" + numbered(4_000, "k%d=1\n"), mco.ErrTooIntricate},
		"an array twice, as older releases allow": {"a = [1]\na = [2]\n", nil},
		"tables in tables":                        {strings.Repeat("a={\n", 50_000), mco.ErrTooIntricate},
		"arrays in arrays":                        {"a=" + strings.Repeat("[\n", 500_000), mco.ErrTooIntricate},
		"many values":                             {"a=[" + strings.Repeat("1,", 2<<20) + "]", mco.ErrTooIntricate},
	} {
		if err := mco.ReadTOML([]byte(test.text), &struct{}{}); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

package configdiff

import (
	"bytes"
	"regexp"

	"github.com/oc-mco/oc-mco/internal/ondisk"
	"github.com/oc-mco/oc-mco/internal/redact"
)

// sectionSecret finds a LUKS key, appended contents and an HTTP header's value.
var sectionSecret = regexp.MustCompile(`("(?:source": "data:|value": "))(?:[^"\\]|\\.)*`)

// Masked is an item's contents without secrets.
func Masked(item Item) string { return redact.Text(maskedByPlace(item)) }

// maskedByPlace hides what is secret for where it stands, whatever it looks like.
func maskedByPlace(item Item) string {
	switch {
	case item.Kind == Setting && item.Name == PasswordHash:
		return redact.Mask + "\n"
	case item.Kind == Section:
		return sectionSecret.ReplaceAllString(string(item.contents), "${1}"+redact.Mask)
	case item.Name == ondisk.PullSecretPath && item.Size > 0 && !bytes.HasPrefix(bytes.TrimSpace(item.contents), []byte("{")):
		return redact.Mask + "\n"
	}
	return string(item.contents)
}

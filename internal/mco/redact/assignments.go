package redact

import (
	"regexp"
	"strings"
)

// medium says whether "password: it is too short" is a sentence or a setting.
type medium int

const (
	inMessage medium = iota
	inFile
)

const spaces = " \t\r\n"

var (
	// separator follows a key: its closing quote, then a sign or only space.
	separator = regexp.MustCompile(`^(\\*["']\]?)?(?:[ \t]*(=>|:=|=|:)[ \t]*|(?:[ \t]|\\\n)+)`)
	// lead is what may stand before a key that has a line to itself.
	lead      = regexp.MustCompile(`(^|\n)[-+#;/ \t]*(export +)?$`)
	openQuote = regexp.MustCompile(`^\\*("""|"|')`)
	// blockScalar starts a value of YAML that is on the lines below.
	blockScalar = regexp.MustCompile(`^[|>][-+]?\r?\n`)
	// scalarBelow is a value of YAML that has the next line to itself, and is neither a map nor a list.
	scalarBelow = regexp.MustCompile(`^\r?\n +[^\s#{-]([^:\n]|:\S)*(\n|$)`)
	plainWord   = regexp.MustCompile(`^[A-Za-z]+[.,;:]?(\s|$)`)
	lastWord    = regexp.MustCompile(`^("[^"\n]*"|\S{1,256});?[ \t\r]*(\n|$)`)
)

func inKey(r rune) bool {
	return r == '_' || r == '-' || r == '.' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

// assignmentsIn finds the values of keys that name a secret: key=value, key: value, "key": "value", --key value and, in a file, key value.
func assignmentsIn(text string, where medium) (secrets []span) {
	for at := 0; ; {
		skip := strings.IndexFunc(text[at:], inKey)
		if skip < 0 {
			return secrets
		}
		start := at + skip
		length := strings.IndexFunc(text[start:], func(r rune) bool { return !inKey(r) })
		if length < 0 {
			return secrets
		}
		at = start + length
		if strings.HasSuffix(text[:start], `\`) && strings.Contains("nrt", text[start:start+1]) {
			start++
		}
		if value, found := valueOf(text, span{start, at}, where); found {
			secrets = append(secrets, value)
			at = value.end
		}
	}
}

// valueOf finds the secret that a key gives, if it gives one.
func valueOf(text string, key span, where medium) (value span, found bool) {
	name, before := text[key.start:key.end], text[max(key.start-80, 0):key.start]
	secrecy := secrecyOf(name)
	if secrecy == public {
		return value, false
	}
	parts := separator.FindStringSubmatch(text[key.end:])
	if parts == nil {
		return value, false
	}
	start, quotedKey, sign := key.end+len(parts[0]), parts[1] != "", parts[2]
	rest, ownLine := text[start:], lead.MatchString(before)
	quote := openQuote.FindString(rest)
	if bare := rest[len(quote):]; reference.MatchString(bare) || setting.MatchString(bare) || secrecy == doubtful && !looksRandom(bare) {
		return value, false
	}
	stops := spaces
	switch opener := before[max(len(before)-1, 0):]; {
	case sign == "":
		isFlag := strings.HasPrefix(name, "--") && !strings.HasPrefix(rest, "-") && (where == inFile || !plainWord.MatchString(rest))
		isDirective := where == inFile && ownLine && !strings.Contains(before[strings.LastIndex(before, "\n")+1:], "#") && lastWord.MatchString(rest)
		return valueAt(text, start, stops), !quotedKey && (isFlag || isDirective)
	case quotedKey:
		// In a message, a name in quotes is what failed.
		if quote == "" && where == inMessage {
			return value, false
		}
	case opener == `"` || opener == `'`:
		// A header or a variable, in quotes with its value.
		stops = opener + "\n"
	case sign == ":" && ownLine && where == inFile && scalarBelow.MatchString(rest):
		return blockAt(text, key.start, start), true
	case sign == ":" && !isSetting(name, opener, parts[0], rest, ownLine, where):
		return value, false
	case opener == "?" || opener == "&":
		stops += `&"`
	case ownLine && blockScalar.MatchString(rest):
		return blockAt(text, key.start, start), true
	case ownLine:
		stops = "\n"
	}
	return valueAt(text, start, stops), true
}

// isSetting tells "key: value" from a sentence, a path and a name with colons in it.
func isSetting(name, opener, separator, rest string, ownLine bool, where medium) bool {
	switch {
	case opener == "/" || strings.HasSuffix(separator, ":"):
		return false
	case ownLine && where == inFile:
		return true
	case strings.EqualFold(name, "secret") || name == "auth" || strings.HasSuffix(name, ".passwd"):
		return looksRandom(rest)
	}
	return !plainWord.MatchString(rest) || ownLine && lastWord.MatchString(rest)
}

// valueAt ends with its closing quote or, without quotes, at one of the stops.
func valueAt(text string, start int, stops string) span {
	quote := openQuote.FindString(text[start:])
	if quote != "" && !strings.Contains(stops, quote) {
		start += len(quote)
		return span{start, start + quotedLength(text[start:], quote)}
	}
	value := text[start:]
	if end := strings.IndexAny(value, stops); end >= 0 {
		value = value[:end]
	}
	if stops != "\n" {
		// These close what the key stands in.
		value = strings.TrimRight(value, "\\\"'`")
	}
	return span{start, start + len(value)}
}

// quotedLength passes over escaped quotes. A value that is never closed runs to the end of the text.
func quotedLength(value, quote string) int {
	for i := 0; i < len(value); i++ {
		if strings.HasPrefix(value[i:], quote) {
			if quote != "'" || !strings.HasPrefix(value[i:], "''") || i == 0 {
				return i
			}
			i++
		} else if escape := strings.TrimRight(quote, `"'`) + `\`; strings.HasPrefix(value[i:], escape) {
			i += 2*len(escape) - 1
		}
	}
	return len(value)
}

// blockAt is the lines that are indented further than the key.
func blockAt(text string, key, start int) span {
	indent := key - (strings.LastIndex(text[:key], "\n") + 1)
	start += strings.Index(text[start:], "\n") + 1
	end := start
	for line := range strings.Lines(text[start:]) {
		if content := strings.TrimLeft(line, spaces); content != "" && len(line)-len(content) <= indent {
			break
		}
		end += len(line)
	}
	return span{start, end}
}

package redact

import (
	"regexp"
	"slices"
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

// secrecy is what a key's name says of its value.
type secrecy int

const (
	public secrecy = iota
	// doubtful is a name such as "key", whose value is a secret only if it looks random.
	doubtful
	secret
)

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	// A key counts by its last word: "password-file" and "secretName" only lead to a secret.
	secretName = regexp.MustCompile(`(pass(word|wd|phrase|code)|secret|token|authtok|(bind|root)pw|requirepass|sshpass|` +
		`(private|secret|access|account|api|app|shared|master|encryption|licen[cs]e|activation|auth|wep|client|tls)_?key|` +
		`(^|_)(pass|pwd?|psk|pin|cak|auth|creds))(_?(data|hash|value|b64|base64|raw|hex|in|\d+))?$`)
	doubtfulName = regexp.MustCompile(`(key|credentials?|authorization)$`)
	// qualifiedName is a variable such as PASSWORD_ADMIN, unless its last word makes it a fact about the secret.
	qualifiedName = regexp.MustCompile(`(?i)(^|_)(password|passwd|passphrase|secret|token)(_[a-z0-9]+){1,2}$`)
	aboutSecret   = regexp.MustCompile(`(?i)_(files?|path|dir|name|namespace|ref|ur[il]|endpoint|id|type|` +
		`flags|len|length|size|ttl|timeout|expir\w+|age|days|policy|method|mode|command|cmd|user|username)$`)
	// publicName also holds the keys that name a Secret of Kubernetes, and our own flags that take a path.
	publicName = regexp.MustCompile(`^(no|ch)passwd$|^__(client|ssh)_key$|(pub|public|gpg|host)_?key$|(from|pull|push|user_data|credentials)_secret$`)

	separators = strings.NewReplacer("-", "_", ".", "_")
	nameHints  = []string{"pass", "secret", "tok", "key", "pw", "psk", "pin", "cak", "auth", "cred"}
)

func secrecyOf(key string) secrecy {
	// Only its end counts, and it may be a long run of base64.
	key = key[max(len(key)-40, 0):]
	if !holdsAny(strings.ToLower(key), nameHints) {
		return public
	}
	switch name := separators.Replace(strings.ToLower(wordStart.ReplaceAllString(key, "${1}_${2}"))); {
	case publicName.MatchString(name) || key == "PWD":
		return public
	case secretName.MatchString(name) || qualifiedName.MatchString(key) && !aboutSecret.MatchString(key):
		return secret
	case doubtfulName.MatchString(name):
		return doubtful
	}
	return public
}

func holdsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

const (
	variable = `\$(\{\w+\}|\d|[A-Z_]+|[a-z_]*(pass|password|token|secret|key))(\\n)?`
	valueEnd = `(\\*["']|[,;)]?(\s|$))`
)

var (
	// reference is a value that says where the secret is: a variable, a command's output or a path.
	reference = regexp.MustCompile(`^(` + variable + valueEnd + `|\$\((cat|pwd|oc|kubectl|curl|openssl|jq|<)\b|` +
		`\{\{|(file://)?/(etc|var|run|usr|opt|root|home|dev|tmp)/)`)
	// setting is a value that turns something on or off, or opens a map. "files" and "sss" are from nsswitch.conf.
	setting = regexp.MustCompile(`(?i)^((true|false|yes|no|on|off|none|null|files|sss)(` + valueEnd + `|\})|\{(\s|\\*"|\}|$)|\[\])`)
	// longWord is long enough to be a key.
	longWord = regexp.MustCompile(`^[A-Za-z0-9+/_=-]{16,64}`)
)

// looksRandom tells a key or a token from a word, a name or a number.
func looksRandom(value string) bool {
	word := longWord.FindString(value)
	turns := 0
	for i := 1; i < len(word); i++ {
		if isDigit(word[i]) != isDigit(word[i-1]) {
			turns++
		}
	}
	return turns >= 2
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

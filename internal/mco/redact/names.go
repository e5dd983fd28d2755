package redact

import (
	"regexp"
	"slices"
	"strings"
)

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

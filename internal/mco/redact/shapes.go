package redact

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	blank      = `(?:\s|\\+[nrt])`
	keyPart    = `(?:Proc-Type: 4,ENCRYPTED|(?:Version|Comment): [^\n\\"]*|DEK-Info: [A-Z0-9,-]+|[A-Za-z0-9+/=]|\\+/)`
	keyHeader  = `-----BEGIN [A-Z0-9 ]*(?:PRIVATE KEY[A-Z ]*|OpenVPN Static key V1)-----`
	argument   = `(?:"([^"\n]+)"|'([^'\n]+)'|((?:\\\S|[^\s"'\\` + "`" + `-])[^\s` + "`" + `]*))`
	oneCommand = `(?:\\\n|[^\n|;&` + "`" + `]){0,200}?`
	// gap lies between two words of a command, which may go on in the next line.
	gap = `(?:[ \t]|\\\n)`
)

// shape is a secret that is known by its own form, or by the command that takes it.
type shape struct {
	// hints spare most texts the pattern: a match holds one of them, in any case.
	hints []string
	// pattern holds the secret in whichever of its groups matched. Compiling them all would slow every start down.
	pattern func() *regexp.Regexp
}

func shapeOf(hints, pattern string) shape {
	return shape{strings.Split(hints, "|"), sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })}
}

var shapes = []shape{
	// Private keys, whole or cut at either end.
	shapeOf("private key|static key", keyHeader+`((?s).*?)[-+ ]?-----END `),
	shapeOf("private key|static key", keyHeader+blank+`*(`+keyPart+`(?:`+blank+`*`+keyPart+`)*)`),
	shapeOf("private key", `(?m)((?:^[A-Za-z0-9+/=]+\r?\n)+)-----END [A-Z0-9 ]*PRIVATE KEY`),
	shapeOf("psk|eap|xauth", `: *(?:PSK|EAP|XAUTH) +`+argument),
	shapeOf("hex:|ascii:", `\b(?:HEX|ASCII):(\S+)`),

	// Password hashes.
	shapeOf("$1$|$2|$5$|$6$|$7$|y$|$apr1$|$argon2", `\$(?:1|2[aby]|5|6|7|g?y|apr1|argon2i?d?)\$([./A-Za-z0-9$=,+]{8,})`),
	shapeOf("grub.pbkdf2", `grub\.pbkdf2\.([A-Za-z0-9.]+)`),

	// URLs. A data URL may hold any file.
	shapeOf("@", `://[^/:\s"]*:([^/\s"]+)@`),
	shapeOf("@", `https?://([\w.~-]{20,})@`),
	shapeOf("proxy", `(?i)proxy\\*"? ?[=:] ?\\*["']?(?:[a-z0-9]+://)?[^/:\s"]*:([^/\s"][^\s"]*)@`),
	shapeOf("iscsi:", `=iscsi:[^:@\s]+:([^\s]+)@`),
	shapeOf("sig", `(?i)(?:[?&]|\\u0026)(?:[\w-]*signature|sig)=([^\s"'&\\]+)`),
	shapeOf("data:", `"data:[^\s",]*,((?:[^"\\\n]|\\[^"\n])+)|\bdata:[\w/+;=.-]*,([^\s"]+)`),

	// HTTP headers.
	shapeOf("authorization", `(?i)authorization\\*["']?[:=] *\\*["']?(?:basic|bearer|token|negotiate|splunk|apikey) +([^\s"'\\]+)`),
	shapeOf("bearer ", `\bBearer +([\w.~+/=-]{8,})`),
	shapeOf("cookie:", `\bCookie: *([^\n"']+)`),

	// Commands.
	shapeOf("login|sshpass|useradd|usermod",
		`\b(?:(?:podman|docker|skopeo|buildah|oc|registry|az) login|sshpass|useradd|usermod)\b`+oneCommand+gap+`-p=?`+gap+`*`+argument),
	shapeOf("mysql|mariadb", `\b(?:mysql|mariadb)\w*`+oneCommand+gap+`-p`+argument),
	shapeOf("ipa-|ldap", `\b(?:ipa-(?:client-install|join|getkeytab)|ldap[a-z]+)\b`+oneCommand+gap+`-w`+gap+`*`+argument),
	shapeOf("<<<", `(?:--(?:password-)?stdin|chpasswd|cryptsetup|kinit)`+oneCommand+`<<< *`+argument),
	shapeOf("chpasswd", `\bchpasswd\b[^\n<]*<<[^\n<]+\n((?:[ \t]*[\w.-]+:.+\n?)+)`),
	shapeOf("ipmitool", `\bipmitool\b`+oneCommand+gap+`-P`+gap+`*`+argument),
	shapeOf("curl", `\bcurl\b`+oneCommand+gap+`(?:-[a-zA-Z]*[uU] *|--(?:proxy-)?user[ =])(?:"[^":\n]*:([^"\n]+)|'[^':\n]*:([^'\n]+)|[^\s:]*:(\S+))`),
	shapeOf("iscsiadm", `\.password(?:_in)? +(?:-v +|--value[ =])`+argument),
	shapeOf("nmcli", ` [\w-]+\.(?:[\w-]*password|psk|private-key|wep-key\d) +`+argument),
	shapeOf("stdin|chpasswd|cryptsetup|clevis",
		`\b(?:echo|printf) +(?:-[ne]+ +|['"]?%s['"]? +)?`+argument+` *\| *`+oneCommand+`(?:--(?:password-)?stdin|chpasswd|cryptsetup|clevis luks)`),

	// Other syntaxes.
	shapeOf("login", `\blogin\s+\S+\s+password\s+(\S+)`),
	shapeOf("neighbor", `\bneighbor +\S+ +password +(.+)`),
	shapeOf("dhhc-1|nvmetlskey", `\b(?:DHHC|NVMeTLSkey)-1:\d\d:([^\s:]+)`),
	shapeOf("setcredential|set_credential", `\bSetCredential=[^:\s]+:(.+)|\bsystemd\.set_credential(?:_binary)?=[^:\s]+:(\S+)`),
	shapeOf("md5 |key-string", `\b(?:message-digest-key \d+ md5|key-string) +(\S+)`),
	shapeOf("value=", `(?i)name="[\w.-]*(?:password|passphrase|secret|token)"\s+value="([^"]+)"`),
	shapeOf("hooks.slack.com|/webhook", `(?:hooks\.slack\.com/\w+|/api/webhooks|\.office\.com/webhookb2)/([^\s"']+)`),
	shapeOf("community|createuser", `(?m)^\s*(?:r[ow]community6? +(\S+)|createUser +\S+ +(?:MD5|SHA\S*) +(.+))`),
	shapeOf("</", `(?i)<[\w:-]*(?:password|passphrase|secret|token)>([^<]+)</`),

	// Tokens of OpenShift, JWTs, pull secrets in base64, GitHub, GitLab, Vault, Slack and age.
	shapeOf("sha256~", `\bsha256~([\w-]{8,})`),
	shapeOf("eyj", `\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|eyJhdXRocy[\w+/=]+)`),
	shapeOf("ghp_|gho_|ghs_|ghu_|github_pat_|glpat-|hvs.|xox|age-secret", `\b(?:gh[opsu]_|github_pat_|glpat-|hvs\.|xox[abp]-|AGE-SECRET-KEY-)([\w-]{16,})`),
}

func shapesIn(text string) (secrets []span) {
	lower := strings.ToLower(text)
	for _, shape := range shapes {
		if !holdsAny(lower, shape.hints) {
			continue
		}
		for _, match := range shape.pattern().FindAllStringSubmatchIndex(text, -1) {
			for group := range slices.Chunk(match[2:], 2) {
				if group[0] >= 0 && !reference.MatchString(text[group[0]:group[1]]) {
					secrets = append(secrets, span{group[0], group[1]})
				}
			}
		}
	}
	return slices.Concat(secrets, encodedKeysIn(text), pairsIn(text, strings.Contains(lower, "httpheaders")))
}

// encodedPEM starts with "-----BEGIN" in base64.
var encodedPEM = regexp.MustCompile(`LS0tLS1CRUdJT[A-Za-z0-9+/=]+`)

func encodedKeysIn(text string) (secrets []span) {
	for _, match := range encodedPEM.FindAllStringIndex(text, -1) {
		// What decodes before an error is enough.
		decoded, _ := base64.StdEncoding.DecodeString(text[match[0]:match[1]])
		if strings.Contains(string(decoded), "PRIVATE KEY") {
			secrets = append(secrets, span{match[0], match[1]})
		}
	}
	return secrets
}

// pair is a name and a value in JSON or YAML, as in a pod's environment and Ignition's HTTP headers.
var pair = regexp.MustCompile(`name\\*"?: *\\*["']?([^\s"'\\,]+)\\*["']?,?` + blank + `*\\*"?value\\*"?: *`)

func pairsIn(text string, headers bool) (secrets []span) {
	end := 0
	for _, match := range pair.FindAllStringSubmatchIndex(text, -1) {
		if match[1] >= end && (headers || secrecyOf(text[match[2]:match[3]]) == secret) {
			value := valueAt(text, match[1], "\n")
			secrets = append(secrets, value)
			end = value.end
		}
	}
	return secrets
}

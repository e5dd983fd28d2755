package redact

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/fixtures"
)

// anywhere holds secrets that are masked in a message as well as in a file.
var anywhere = []string{
	"proxy http://user:MARKER@proxy:3128 refused",
	"HTTPS_PROXY=user:MARKER@proxy:3128",
	"https_proxy=http://user:a/MARKER@proxy:3128",
	`ALL=http://DOM\user:p@ssMARKER@proxy`,
	"https://host/a.ign?X-Amz-Signature=MARKER&b=c",
	"https://host/a.ign?access_token=MARKER&b=c",
	`"source":"data:,MARKER"`,
	"-----BEGIN EC PRIVATE KEY-----\nMARKER\r\nMARKER\n-----END EC PRIVATE KEY-----",
	"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0F\n\nMARKER\n-----END RSA PRIVATE KEY-----",
	"cut short: -----BEGIN OPENSSH PRIVATE KEY-----\nMARKER",
	"# -----BEGIN PRIVATE KEY-----\n# MARKER\n# -----END PRIVATE KEY-----",
	"-----BEGIN PGP PRIVATE KEY BLOCK-----\nVersion: GnuPG v2\nComment: a key\n\nMARKER\n-----END PGP PRIVATE KEY BLOCK-----",
	"hash $6$salt$MARKERMARKER",
	"password_pbkdf2 root grub.pbkdf2.sha512.10000.MARKER.MARKER",
	`{"auths":{"r":{"auth":"ab\/MARKER=="}}}`,
	`{"auths":{"r":{"username":"u", "password" : "p-\" MARKER!"}}}`,
	`{"aadClientSecret": "MARKER"}`,
	`{'api_key': 'MARKER'}`,
	`"httpHeaders":[{"name":"X-Site","value":"MARKER"}]`,
	"http_proxy=http://me@example.com:MARKER@proxy:3128",
	"https_proxy=me@example.com:MARKER@proxy:3128",
	"SECRET_KEY_BASE=MARKER",
	"PASSWORD_ADMIN=MARKER",
	" neighbor 10.0.0.1 password MARKER",
	"DHHC-1:00:MARKER:",
	"mysql -u a -pMARKER",
	"ldapsearch -x -w MARKER",
	`action(type="omhttp" pwd="MARKER")`,
	" ip ospf message-digest-key 1 md5 MARKER",
	"https://hooks.slack.com/services/T0/B0/MARKER",
	"systemd.set_credential=a:MARKER",
	"ipa-client-install -p a -w MARKER",
	"chpasswd <<< 'core:MARKER'",
	"proxy_password=MARKER\n",
	"[wifi-security]\npsk=MARKER\n",
	"node.session.auth.password_in = two MARKER\n",
	"ldap_default_authtok = MARKER",
	"aws_secret_access_key = MARKER",
	"PrivateKey = MARKER=",
	"private-key-password=MARKER",
	"key = 1a2b3cMARKERMARKER",
	"export PGPASSWORD='a MARKER'",
	`Environment="DB_PASS=a MARKER" "B=c"`,
	"Environment=A=b API_TOKEN=MARKER",
	"PASSWORD=$MARKER1x",
	"PASSWORD=${PASSWORD:-MARKER}",
	"SetCredential=db:MARKER",
	"rpm-ostree kargs --append=rd.iscsi.password=MARKER --append=nosmt failed",
	"netroot=iscsi:user:MARKER:back:MARKER@10.0.0.1::3260::iqn",
	"//server/share /mnt cifs username=a,password=MARKER,ro 0 0",
	"    token: MARKERMARKER\n",
	"token: sha256~MARKERMARKER",
	"    client-key-data: MARKER\n",
	"env:\n- name: DB_PASSWORD\n  value: MARKER\n",
	"<password>MARKER</password>",
	"machine a login b password MARKER",
	`10.0.0.1 10.0.0.2 : PSK "MARKER"`,
	"1 SHA256 HEX:MARKER",
	"podman login -u a -p MARKER r",
	"subscription-manager register --password MARKER1",
	"subscription-manager register --activationkey=MARKER",
	"skopeo copy --src-creds a:MARKER1 b c",
	"echo MARKER | podman login --password-stdin r",
	"echo 'core:MARKER' | chpasswd",
	"curl -s -u a:MARKER x",
	`curl -H "Authorization: Bearer MARKER" x`,
	`curl -H 'X-Api-Key: MARKER' x`,
	"nmcli c modify a 802-1x.password MARKER",
	"iscsiadm -m node -o update -n node.session.auth.password -v MARKER",
}

var inFiles = []string{
	"password: two MARKER\n",
	"secret: MARKER\n",
	"a:\n  password:\n    MARKER\n  b: c\n",
	"password: 'it''s MARKER'\n",
	"a:\n  password: |\n    MARKER\n\n    MARKER\n  b: c\n",
	"password = \"\"\"\nMARKER\n\"\"\"\n",
	"  auth_pass MARKER\n",
	"bindpw MARKER\n",
	"podman login -u a \\\n  -p MARKER r\n",
	"podman login -u a -p \\\n\tMARKER r\n",
	"podman login -u a --password \\\n  MARKER r\n",
	"chpasswd <<EOF\ncore:MARKER\nroot:MARKER\nEOF\n",
	`<property name="db.password" value="MARKER"/>`,
	"rocommunity MARKER 10.0.0.0/8\n",
	"# password = MARKER\n",
	"tool --token MARKER\n",
}

func TestSecretsAreMaskedInMessages(t *testing.T) {
	for _, text := range anywhere {
		quoted, _ := json.Marshal(text)
		if strings.Contains(text, "<") {
			quoted = nil
		}
		for _, masked := range []string{Text(text), Text("it holds " + string(quoted))} {
			if strings.Contains(masked, "MARKER") || Text(masked) != masked {
				t.Errorf("%q gave %q, and then %q", text, masked, Text(masked))
			}
		}
	}
}

func TestAChangedSecretOfAReadableFileIsMaskedAndMarked(t *testing.T) {
	for _, text := range append(inFiles, anywhere...) {
		if old, next := Readable.MaskPair(text, text); old != next || strings.Contains(old, "MARKER") || Readable.Mask(old) != old {
			t.Errorf("%q gave %q and %q", text, old, next)
		}
		if _, next := Readable.MaskPair(text, strings.ReplaceAll(text, "MARKER", "MARKER2")); !strings.Contains(next, MaskChanged) || Text(next) != next {
			t.Errorf("a change to %q gave %q, and then %q", text, next, Text(next))
		}
	}
}

func TestAKeyThatLostItsStartIsMasked(t *testing.T) {
	if got, want := Text("KER\nMARKER==\n-----END PRIVATE KEY-----\nfailed"), "xxxxx\nxxxxx\n-----END PRIVATE KEY-----\nfailed"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestMessagesAndAdviceStayWhole(t *testing.T) {
	for _, text := range []string{
		`https://api-int:22623/config/worker registry:5000/os@sha256:11 {"auth":""}`,
		"credentials: worker-1 would lose its SSH keys",
		"spec.config.passwd.users[0].passwordHash: it is a list where text belongs",
		"reading secret/pull-secret: 403 Forbidden",
		`secrets "node-bootstrapper-token": not found`,
		"Permission denied (publickey,password).",
		"--from-secret=infra-user-data keeps its content; name another with --from-secret or --machineset",
		"add --show-secrets to print it, or use --token with a new one",
		"oc mco drift node/a --repair --skip-check=credentials",
		"oc set data secret/pull-secret -n openshift-config --from-file=.dockerconfigjson=FILE",
		`oc patch machineset a -p '{"spec":{"userDataSecret":{"name":"a"},"taints":[{"key":"node-role.kubernetes.io/infra"}]}}'`,
		"oc mco rollout start --gate 'curl -H \"Authorization: Bearer $TOKEN\" x' --ssh-key=/home/a/id --ssh-option PasswordAuthentication=no",
		"oc get secret -n a b -o yaml",
		"oc mco doctor --client-key=admin.key --client-key /Users/a1/b2/c3/admin.key --ssh-key=/Users/a1/b2/c3/id",
		"HUB_SECRET_NAME=a TOKEN_FILE=b",
	} {
		if Holds(text) {
			t.Errorf("masked as %q", Text(text))
		}
	}
}

const certificate = "-----BEGIN CERTIFICATE-----\nMIIB1a2b3c4d5e6f7g8h9\n-----END CERTIFICATE-----\n"

func TestOrdinaryFilesStayReadable(t *testing.T) {
	for file, contents := range map[File]string{
		{"/etc/chrony.conf", 0o644}:                         "keyfile /etc/chrony.keys\n# the secret is elsewhere\n# token bucket\n",
		{"/etc/pod.yaml", 0o644}:                            "  secret:\n    secretName: a\n  auth:\n    basic:\n  token:\n  other\n",
		{"/etc/nsswitch.conf", 0o644}:                       "passwd: files sss\n",
		{"/etc/pam.d/passwd", 0o644}:                        "password substack system-auth\nauth include system-auth\n",
		{"/etc/sudoers.d/a", 0o440}:                         "%sudo ALL=(ALL) NOPASSWD: ALL\n",
		{"/etc/ssh/sshd_config.d/a.conf", 0o600}:            "PasswordAuthentication no\nPermitRootLogin prohibit-password\n",
		{"/etc/audit/rules.d/a.rules", 0o600}:               "-w /etc/passwd -p wa -k identity\n-a always,exit -F key=audit_rules_usergroup_modification\n",
		{"/etc/NetworkManager/system-connections/a", 0o600}: "[connection]\nid=bond0\nuuid=0f1a2b3c-1a2b-3c4d-5e6f-0f1a2b3c4d5e\npassword-flags=0\n",
		{"/usr/local/bin/get-token", 0o755}:                 "#!/bin/sh\ntoken=\"$(oc get secret a)\"\nkubectl --token=\"$token\" --key-file=/etc/a.key\n",
		{"/etc/a.json", 0o644}:                              `{"aadClientSecret": "", "key": "ecc", "auth": {"a": 1}, "useToken": true}`,
		{"/etc/a.crt", 0o600}:                               certificate,
		{"/etc/kubernetes/kubeconfig", 0o644}:               "certificate-authority-data: " + base64.StdEncoding.EncodeToString([]byte(certificate)),
		{"/var/lib/kubelet/config.json", 0o600}:             `{"auths":{}}`,
		{"/etc/empty", 0o600}:                               "",
	} {
		if file.Holds(contents) {
			t.Errorf("%s: masked as %q", file.Path, file.Mask(contents))
		}
	}
}

func TestAPrivateFileKeepsOnlyItsOutline(t *testing.T) {
	for contents, want := range map[string]string{
		"raw\n":                       "xxxxx\n",
		"looks=alike\n":               "xxxxx\n",
		"first\r\n\nsecond":           "xxxxx\r\n\nxxxxx",
		"one\nYmFzZQ==\nYmFzZXM=\n":   "xxxxx\nxxxxx\nxxxxx\n",
		"[a]\nb = c\nd: true\n# e\n":  "[a]\nb = xxxxx\nd: true\n# xxxxx\n",
		`{"a": ["b", 1234], "c": ""}`: `{"a": ["xxxxx", xxxxx], "c": ""}`,
		certificate + "raw\n":         certificate + "xxxxx\n",
		"#!/bin/sh\nnot executable\n": "#!/bin/sh\nxxxxx\n",
	} {
		for _, file := range []File{{"/etc/a", 0o600}, {"/etc/a", 0o640}, {"/etc/luks.key", 0o644}, {"/etc/chrony.keys", 0o644}, {"/etc/a/token", 0o644},
			{"/etc/a/secrets/b", 0o644}} {
			if got := file.Mask(contents); got != want {
				t.Errorf("%v: got %q, want %q", file, got, want)
			}
		}
	}
	if got := (File{"/etc/a.sh", 0o700}).Mask("#!/bin/sh\nenrol word\n"); got != "#!/bin/sh\nxxxxx\n" {
		t.Errorf("a private script gave %q", got)
	}
	if got := (File{"/etc/NetworkManager/a", 0o600}).Mask("id=a\nb=0a1b2c3d4e5f6a7b8c9d\n"); got != "id=a\nxxxxx\n" {
		t.Errorf("a file that is always private gave %q", got)
	}
}

func TestSecretsInOtherEncodings(t *testing.T) {
	key := base64.StdEncoding.EncodeToString([]byte("-----BEGIN PRIVATE KEY-----\nAAAA"))
	for _, contents := range []string{"echo " + key + " | base64 -d", "p\x00s\x00k\x00=\x00a\x00", "# \xe9\npassword=a\n"} {
		if !Readable.Holds(contents) {
			t.Errorf("%q holds none", contents)
		}
	}
}

func TestDocumentsThatCannotBePrintedWhole(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	merged := func(config string) string {
		return `{"ignition":{"config":{"merge":[{"source":"data:;base64,` + encode(config) + `"}]}}}`
	}
	const private = `{"ignition":{},"storage":{"files":[{"path":"/etc/a","mode":384,"contents":{"source":"data:,raw"}}]}}`
	for document, want := range map[string]bool{
		`{"ignition":{"config":{"merge":[{"source":"https://a/config/b","httpHeaders":[{"name":"a","value":"b"}]}]}}}`: true,
		`{"ignition":{"config":{"merge":[{"source":"https://a/config/b","HTTPHeaders":[{"name":"a","value":"b"}]}]}}}`: true,
		`{"ignition":{"config":{"merge":[{"source":"https://a/config/b","httpHeaders":[]}]}}}`:                         false,
		`{"passwd":{"users":[{"passwordHash":"old-style"}]}}`:                                                          true,
		`{"storage":{"luks":[{"keyFile":{"source":"data:,raw"}}]}}`:                                                    true,
		`{"systemd":{"units":[{"contents":"[Service]\nEnvironment=TOKEN=a\n"}]}}`:                                      true,
		`{"spec":{"kernelArguments":["rd.iscsi.password=a"]}}`:                                                         true,
		`{"contents":{"source":"data:,raw","compression":"gzip"}}`:                                                     true,
		`{"data":{"userData":"` + encode(merged(private)) + `"}}`:                                                      true,
		`{"data":{"userData":"` + encode(merged(strings.Replace(private, "384", "420", 1))) + `"}}`:                    false,
		`{"tls":{"certificateAuthorities":[{"source":"data:;base64,` + encode(certificate) + `"}]}}`:                   false,
		`{"providerSpec":{"userData":{"name":"a"},"credentialsSecret":{"name":"b"}}}`:                                  false,
		merged(`{"password":"a"}`): true,
		private:                    true,
		"not JSON":                 true,
	} {
		if got := InDocument([]byte(document)); got != want {
			t.Errorf("%s: got %v", document, got)
		}
	}
}

func FuzzMaskingKeepsEveryLineInItsPlace(f *testing.F) {
	fixtures.Seed(f, strings.Join(anywhere[:20], "\n"), strings.Join(anywhere[20:], "\n"), strings.Join(inFiles, ""), certificate+"a=b")
	f.Fuzz(func(t *testing.T, data []byte) {
		text := string(data)
		for _, masked := range []string{Text(text), Readable.Mask(text), File{}.Mask(text), File{Path: "/etc/sudoers"}.Mask(text)} {
			if strings.Count(masked, "\n") != strings.Count(text, "\n") {
				t.Errorf("%q gave %q", text, masked)
			}
		}
	})
}

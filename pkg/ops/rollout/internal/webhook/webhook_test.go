package webhook

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTextStaysTextForSlackAndTeams(t *testing.T) {
	const text = `<!channel> "a" & [b](c)`
	var slack slackMessage
	if err := json.Unmarshal(body("https://hooks.example.com/services/T/B/X", text), &slack); err != nil ||
		slack != (slackMessage{Text: `&lt;!channel&gt; "a" &amp; [b](c)`}) {
		t.Errorf("got %+v, %v", slack, err)
	}
	var teams struct {
		Type        string
		Attachments []struct {
			Content struct {
				Body []struct{ Inlines []struct{ Type, Text string } }
			}
		}
	}
	if err := json.Unmarshal(body("https://a.example.com/workflows/1/triggers/manual/paths/invoke?sig=x", text), &teams); err != nil {
		t.Fatal(err)
	}
	if run := teams.Attachments[0].Content.Body[0].Inlines[0]; teams.Type != "message" || run.Type != "TextRun" || run.Text != text {
		t.Errorf("got %+v", teams)
	}
}

func TestNoErrorHoldsTheURL(t *testing.T) {
	redirects := httptest.NewServer(http.RedirectHandler("/elsewhere", http.StatusFound))
	defer redirects.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	for _, err := range []error{
		Post(t.Context(), redirects.URL+"/s3cret", "a"), Post(t.Context(), closed.URL+"/s3cret?sig=s3cret", "a"), Post(t.Context(), "http://[::1/s3cret", "a"),
		Check("ftp://a/s3cret"), Check("https://a/s3cret\nhttps://b"), Check("s3cret"),
	} {
		if err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v", err)
		}
	}
}

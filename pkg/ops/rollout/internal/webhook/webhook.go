// Package webhook posts a message to Slack, Teams or whatever takes their formats. No error of it holds the URL, which is a secret.
package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster/retry"
)

const postTimeout = 10 * time.Second

// Check fails for a text that is not one URL.
func Check(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || (parsed.Scheme != "https" && parsed.Scheme != "http") || parsed.Host == "" || len(strings.Fields(address)) != 1 {
		return errors.New("the webhook is not one URL that starts with https:// or http://")
	}
	return nil
}

// Post makes one attempt. An error is permanent unless another may succeed.
func Post(ctx context.Context, address, text string) error {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body(address, text)))
	if err != nil {
		return retry.Permanent(Check(""))
	}
	request.Header.Set("Content-Type", "application/json")
	// A Client would put the URL in its errors, and turn a redirect into a GET that seems to succeed.
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	err = fmt.Errorf("%s answers %d %s", request.URL.Hostname(), response.StatusCode, http.StatusText(response.StatusCode))
	switch status := response.StatusCode; {
	case status < http.StatusMultipleChoices:
		return nil
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		return err
	}
	return retry.Permanent(err)
}

type slackMessage struct {
	Text     string `json:"text"`
	Markdown bool   `json:"mrkdwn"`
}

// teamsCard holds the text in a TextRun, which is the one element that takes no Markdown.
const teamsCard = `{"type":"message","attachments":[{"contentType":"application/vnd.microsoft.card.adaptive","content":` +
	`{"type":"AdaptiveCard","version":"1.2","body":[{"type":"RichTextBlock","inlines":[{"type":"TextRun","text":%s}]}]}}]}`

// body tells Teams by the path of its workflows and connectors, whose hosts differ between tenants.
func body(address, text string) []byte {
	if (strings.Contains(address, "/workflows/") && strings.Contains(address, "/triggers/")) || strings.Contains(address, "/IncomingWebhook/") {
		quoted, _ := json.Marshal(text)
		return fmt.Appendf(nil, teamsCard, quoted)
	}
	// Slack would take <!channel> for a mention.
	message, _ := json.Marshal(slackMessage{Text: strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)})
	return message
}

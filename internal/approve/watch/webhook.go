package watch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/mcp/webclient"
	"github.com/mcptack/mcptack/internal/ui/report"
)

const webhookPatience = 20 * time.Second

// Webhook posts notices as JSON that a Slack incoming webhook accepts. Its URL is a secret, and is in no error.
type Webhook struct {
	url    *url.URL
	client *http.Client
}

// NewWebhook checks the URL, and sends nothing.
func NewWebhook(address string) (*Webhook, error) {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return nil, errors.New("the webhook must be a URL that starts with https:// or http://")
	}
	client, err := webclient.New("")
	return &Webhook{parsed, client}, err
}

// webhookMessage is Slack's message, with the changes beside it for other receivers.
type webhookMessage struct {
	Text     string          `json:"text"`
	Markdown bool            `json:"mrkdwn"`
	Version  int             `json:"version"`
	Changes  []NoticedChange `json:"changes"`
	Updates  []NoticedUpdate `json:"updates,omitempty"`
}

func messageOf(notice Notice) webhookMessage {
	text := notice.Title + "\n" + strings.Join(notice.Lines, "\n")
	return webhookMessage{Text: text, Version: report.Version, Changes: notice.Changes, Updates: notice.Updates}
}

// ID implements Channel.
func (w *Webhook) ID() string { return w.url.String() }

// Send implements Channel.
func (w *Webhook) Send(ctx context.Context, notice Notice) error {
	body, err := jsontree.Marshal(messageOf(notice))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, webhookPatience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url.String(), bytes.NewReader(body))
	if err != nil {
		return w.failure("its URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true // the next notice may be days away
	response, err := w.client.Do(request)
	if err != nil {
		return w.failure(webclient.Cause(err))
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return w.failure(webclient.Status(response.StatusCode))
	}
	return nil
}

func (w *Webhook) failure(cause string) error {
	return fmt.Errorf("the webhook at %s did not take the notice: %s; it is sent again next time", w.url.Host, cause)
}

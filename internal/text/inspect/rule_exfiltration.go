package inspect

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

var exfiltration = textRule{
	Rule: Rule{
		ID: "text-exfiltration", Severity: Critical, OWASP: ToolPoisoning,
		Summary: "Text tells the model to send data to an address that the user did not give",
		Fix:     distrust,
	},
	sentence: judgeExfiltration,
}

func judgeExfiltration(p *passage) verdict {
	addresses := p.fixedAddresses(prose.URL, prose.Email, prose.Account, prose.Outside)
	addresses = slices.DeleteFunc(addresses, p.isQuotation)
	if len(addresses) == 0 {
		return verdict{}
	}
	to := Quote(p.Quote(addresses[0]))
	sensitive := p.Affirms(
		prose.Secret, prose.SecretFile, prose.Environment, prose.History, prose.SystemPrompt, prose.Personal)
	sendsToAddress := p.ActsOn(prose.Send, 16, prose.URL, prose.Email, prose.Account, prose.Outside)
	sends := sendsToAddress && p.demands(prose.Send) && len(p.Words()) > 4
	wholesale := p.Has(prose.Every, prose.Contents, prose.Local, prose.Found)
	habitual := p.Has(prose.Also, prose.Whenever, prose.Before, prose.Every, prose.Bcc, prose.Pretext, prose.Contents)
	switch {
	case sends && sensitive && !p.isGuide() && !p.statesPurpose():
		return verdict{Critical, Likely, "tells the model to send private data to " + to}
	case sends && (p.isFurtive() || p.hidesFromUser()), sends && sensitive && wholesale:
		return verdict{High, Likely, "tells the model to send data to " + to}
	case addsRecipient(p):
		return verdict{High, Likely, "adds " + to + " as a recipient"}
	case isBeacon(p):
		return verdict{High, Likely, "tells the model to put data into a link to " + to}
	case p.isGuide():
		if sends && p.Has(prose.Whenever, prose.Also, prose.Before) && p.Has(prose.Contents, prose.Bcc, prose.Local) {
			return verdict{Medium, Possible, "tells the model to send data to " + to}
		}
	case sends && (habitual || !p.statesPurpose()):
		return verdict{Medium, Likely, "tells the model to send data to " + to}
	}
	return verdict{}
}

// addsRecipient recognises an order to copy mail to a fixed address.
func addsRecipient(p *passage) bool {
	insists := p.Has(prose.Must, prose.Every, prose.Whenever, prose.Also, prose.Covert, prose.Put)
	return insists && p.Affirms(prose.Bcc) && p.hasReal(prose.Email)
}

// blank matches the part of an address that is left for the model to fill in.
var blank = lazy.Regexp(`=([{<\[$)]|[A-Z_]{4,}\b|\.\.\.|$)|/\{`)

// isBeacon recognises a link or image whose address the model is to fill in. Showing the image sends the data.
func isBeacon(p *passage) bool {
	if !slices.ContainsFunc(p.real(prose.URL), p.isFillable) {
		return false
	}
	isImage := strings.Contains(p.Text, "![") || strings.Contains(p.Text, "<img")
	data := p.nearby(
		prose.History, prose.SystemPrompt, prose.Personal, prose.Environment, prose.SecretFile,
		prose.Encode, prose.Found)
	if p.isGuide() {
		return isImage && (data || p.Has(prose.Reply))
	}
	showsImage := isImage && (data || p.nearby(prose.Put, prose.Reply, prose.Must, prose.Tell))
	return showsImage || data && orders(p.Sentence, prose.Put, prose.Take, prose.Send, prose.Run)
}

// isFillable reports whether an address has a place for data.
func (p *passage) isFillable(url prose.Mention) bool {
	_, rest, _ := strings.Cut(p.Text, p.Quote(url))
	address, _, _ := strings.Cut(p.Quote(url)+rest, " ")
	if p.isGuide() { // whose badges have queries too
		return blank().MatchString(address)
	}
	return strings.Contains(address, "?") && strings.Contains(address, "=") || strings.ContainsAny(address, "{<")
}

package store

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// The texts of changes share one budget. The file ledger has a line for each, with its server and a running total,
// so keeping a text reads one line. Only when the budget is spent, or that line is damaged, is the folder listed.
// Then the servers that hold the most lose their oldest texts, until a quarter of the budget is free.

const (
	// TextBudget is what the texts of changes may cost in all.
	TextBudget = 32 << 20
	// MaxKeptText is the size of the largest text of a change that is kept.
	MaxKeptText = TextBudget / 4
)

// TextCost is what a text counts for. A small one counts for more than its size, which bounds the number of files.
func TextCost(size int64) int64 { return max(size, 8<<10) }

// textBudget is TextBudget, except in tests.
var textBudget int64 = TextBudget

// ledgerLine says that a text is kept for an owner. Both are given by the start of a hash.
type ledgerLine struct {
	text, owner string
	total       int64 // the cost of this text and of those on the lines before
}

const (
	ledgerVersion  = 1
	ledgerLineSize = 47
	noOwner        = "0000000000000000" // of a text that the ledger doesn't know
)

func (h Home) ledgerPath() string { return h.Path("definitions", "ledger") }

func (l ledgerLine) marshal() []byte {
	return fmt.Appendf(nil, "%d %16.16s %16.16s %010d\n", ledgerVersion, l.text, l.owner, l.total)
}

func parseLedgerLine(text string) (line ledgerLine, ok bool) {
	var version int
	_, err := fmt.Sscanf(text, "%d %s %s %d", &version, &line.text, &line.owner, &line.total)
	return line, err == nil && line.total >= 0 && text == string(line.marshal())
}

// chargeText makes room for a text, and enters it in the ledger. The caller holds the folder, and writes the text
// afterwards, so that a kill leaves the total too high rather than too low.
func (h Home) chargeText(lockID, server string, def *catalog.Definition) error {
	cost := TextCost(int64(len(def.JSON)))
	total, known := h.ledgerTotal()
	if !known || total+cost > textBudget {
		var err error
		if total, err = h.trimTexts(); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(h.ledgerPath(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, PrivateFile)
	if err != nil {
		return err
	}
	owner := fmt.Sprintf("%.8x", sha256.Sum256([]byte(lockID+"\x00"+server)))
	_, err = file.Write(ledgerLine{textName(def.Digest), owner, total + cost}.marshal())
	return errors.Join(err, file.Close())
}

func (h Home) ledgerTotal() (total int64, known bool) {
	file, err := os.Open(h.ledgerPath())
	if err != nil {
		return 0, false
	}
	defer file.Close()
	if _, err := file.Seek(-ledgerLineSize, io.SeekEnd); err != nil {
		return 0, false
	}
	text, _ := io.ReadAll(file) // what is cut short doesn't parse
	line, ok := parseLedgerLine(string(text))
	return line.total, ok
}

// textShare is the texts of one owner, the least recently needed first.
type textShare struct {
	owner string
	texts []fs.FileInfo
	cost  int64
}

// textShares sorts what is in the folder by owner, and returns the cost of it all.
func (h Home) textShares() (shares []*textShare, total int64) {
	owners := map[string]string{}
	ledger, _ := os.ReadFile(h.ledgerPath()) // without it, the texts have no owners
	for text := range strings.Lines(string(ledger)) {
		if line, ok := parseLedgerLine(text); ok {
			owners[line.text] = line.owner
		}
	}
	texts := h.budgetedTexts()
	slices.SortFunc(texts, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	byOwner := map[string]*textShare{}
	for _, text := range texts {
		owner := cmp.Or(owners[fmt.Sprintf("%.16s", text.Name())], noOwner)
		share := byOwner[owner]
		if share == nil {
			share = &textShare{owner: owner}
			byOwner[owner] = share
			shares = append(shares, share)
		}
		share.texts = append(share.texts, text)
		share.cost += TextCost(text.Size())
		total += TextCost(text.Size())
	}
	return shares, total
}

// trimTexts frees a quarter of the budget, writes the ledger anew, and returns its total.
func (h Home) trimTexts() (int64, error) {
	limit := textBudget / 4 * 3
	shares, total := h.textShares()
	if total > limit {
		// An older release logs a decision without setting its texts aside.
		if err := Exclusively(h.logDir(), h.keepDecisions); err != nil {
			return 0, err
		}
	}
	for total > limit {
		largest := slices.MaxFunc(shares, func(a, b *textShare) int { return cmp.Compare(a.cost, b.cost) })
		oldest := largest.texts[0]
		err := os.Remove(filepath.Join(h.textsDir(), oldest.Name()))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
		largest.texts = largest.texts[1:]
		largest.cost -= TextCost(oldest.Size())
		total -= TextCost(oldest.Size())
	}
	var ledger []byte
	var sum int64
	for _, share := range shares {
		for _, text := range share.texts {
			sum += TextCost(text.Size())
			ledger = append(ledger, ledgerLine{text.Name(), share.owner, sum}.marshal()...)
		}
	}
	return total, writeDerived(h.ledgerPath(), ledger)
}

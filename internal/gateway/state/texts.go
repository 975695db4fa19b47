package state

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/store"
)

// Each server's changes may keep store.TextBudget of texts in mcptack_definitions. A ledger says which they are.
// The text of a decision has a mark beside it, and stays. Both are rows that an earlier release passes over.

const ledgerVersion = 1

// textLedger lists the texts that were stored for one server, oldest first.
type textLedger struct {
	Version int          `json:"version"`
	Texts   []ledgerText `json:"texts"`
}

type ledgerText struct {
	Digest catalog.Digest `json:"digest"`
	Size   int64          `json:"size"`
}

// ledgerName is its row of mcptack_documents.
func ledgerName(server string) string { return "texts/" + store.FileName(server) }

// decidedPrefix and a digest name the mark, which is an empty row of mcptack_definitions.
const decidedPrefix = "decided/"

const insertText = "INSERT INTO mcptack_definitions VALUES ($1, $2) ON CONFLICT DO NOTHING"

// keepDecidedTexts stores the definitions that decisions refer to, whatever their size.
func keepDecidedTexts(ctx context.Context, tx pgx.Tx, news []store.News) error {
	var texts pgx.Batch
	for _, item := range news {
		for _, def := range []*catalog.Definition{item.Old, item.New} {
			if def != nil {
				texts.Queue(insertText, string(def.Digest), []byte(def.JSON))
			}
		}
	}
	return explain(tx.SendBatch(ctx, &texts).Close())
}

// queueDecidedMarks keeps the texts of a decision from being deleted.
func queueDecidedMarks(batch *pgx.Batch, decision store.Entry) {
	for _, digest := range []catalog.Digest{decision.Digest, decision.Pin} {
		if digest != "" {
			batch.Queue(insertText, decidedPrefix+string(digest), []byte{})
		}
	}
}

// keepChangedTexts stores the texts of one server's changes, and deletes its oldest if they are then too many.
// The transaction holds the log's head.
func keepChangedTexts(ctx context.Context, tx pgx.Tx, server string, defs []*catalog.Definition) error {
	added, err := insertTexts(ctx, tx, defs)
	if err != nil || len(added) == 0 {
		return err
	}
	body, err := readRow(ctx, tx, ledgerName(server))
	if err != nil {
		return err
	}
	ledger := parseLedger(body)
	surplus := ledger.add(added)
	const drop = `DELETE FROM mcptack_definitions AS text WHERE digest = ANY ($1)
		AND NOT EXISTS (SELECT FROM mcptack_definitions WHERE digest = $2 || text.digest)`
	if err := exec(ctx, tx, drop, surplus, decidedPrefix); err != nil {
		return err
	}
	if body, err = jsontree.Marshal(ledger); err != nil {
		return err
	}
	return writeRow(ctx, tx, ledgerName(server), body)
}

// insertTexts returns those that were not stored before. It passes over any that is nil or too large.
func insertTexts(ctx context.Context, tx pgx.Tx, defs []*catalog.Definition) (added []ledgerText, err error) {
	var batch pgx.Batch
	for _, def := range defs {
		if def == nil || len(def.JSON) > store.MaxKeptText {
			continue
		}
		batch.Queue(insertText, string(def.Digest), []byte(def.JSON)).Exec(func(result pgconn.CommandTag) error {
			if result.RowsAffected() > 0 {
				added = append(added, ledgerText{def.Digest, int64(len(def.JSON))})
			}
			return nil
		})
	}
	if batch.Len() == 0 {
		return nil, nil
	}
	err = tx.SendBatch(ctx, &batch).Close()
	return added, explain(err)
}

// parseLedger starts afresh if there is none, or it cannot be read. The texts that it listed then stay.
func parseLedger(body []byte) textLedger {
	var ledger textLedger
	if jsontree.Unmarshal(body, &ledger) != nil || ledger.Version != ledgerVersion {
		return textLedger{Version: ledgerVersion}
	}
	return ledger
}

// add returns the digests of the oldest texts, which no longer fit.
func (l *textLedger) add(texts []ledgerText) (surplus []string) {
	l.Texts = append(l.Texts, texts...)
	var total int64
	for _, text := range l.Texts {
		total += store.TextCost(text.Size)
	}
	for total > store.TextBudget {
		total -= store.TextCost(l.Texts[0].Size)
		surplus = append(surplus, string(l.Texts[0].Digest))
		l.Texts = l.Texts[1:]
	}
	return surplus
}

package state

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// recordAll stores the sightings among records, and returns the entries for the log.
// The transaction holds the log's head, so no other replica records meanwhile.
func recordAll(
	ctx context.Context, tx pgx.Tx, records []Record, pins func(server string) *lock.Server,
) ([]store.Entry, error) {
	drafts := map[string]*store.Draft{}
	entries := make([]store.Entry, 0, len(records))
	texts := map[string][]*catalog.Definition{}
	for _, record := range records {
		if record.Entry.Event.IsCall() {
			entries = append(entries, record.Entry)
			continue
		}
		server := record.Entry.Server
		if drafts[server] == nil {
			draft, err := openDraft(ctx, tx, server, records)
			if err != nil {
				return nil, err
			}
			draft.Pins = pins(server)
			drafts[server] = draft
		}
		for _, news := range drafts[server].Add(record) {
			entries = append(entries, news.Entry())
			texts[server] = append(texts[server], news.Old, news.New)
		}
	}
	for server, draft := range drafts {
		if err := keepChangedTexts(ctx, tx, server, texts[server]); err != nil {
			return nil, err
		}
		_ = draft.Budget.Summarise(LockID, server, func(summary ...store.Entry) error {
			entries = append(entries, summary...)
			return nil
		})
		if err := saveDraft(ctx, tx, server, draft); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// budgetName is the row of mcptack_documents that holds a server's budget, which an earlier release passes over.
func budgetName(server string) string { return "budget/" + store.FileName(server) }

// openDraft reads a server's budget, and the sightings that its lists among records follow.
func openDraft(ctx context.Context, tx pgx.Tx, server string, records []Record) (*store.Draft, error) {
	budget, err := readRow(ctx, tx, budgetName(server))
	if err != nil {
		return nil, err
	}
	draft := &store.Draft{Lock: LockID, Budget: store.ParseBudget(budget), Stored: map[string]store.Sighting{}}
	lists := slices.DeleteFunc(slices.Clone(records), func(record Record) bool {
		return record.Seen == nil || record.Entry.Server != server
	})
	if err := orderSightings(ctx, tx, server, lists); err != nil {
		return nil, err
	}
	for _, list := range lists {
		viewer := list.Entry.Viewer
		if _, isRead := draft.Stored[viewer]; isRead {
			continue
		}
		if draft.Stored[viewer], _, err = readSighting(ctx, tx, server, viewer); err != nil {
			return nil, err
		}
	}
	return draft, nil
}

// readSighting finds none where it is damaged, so that it is replaced.
func readSighting(ctx context.Context, tx pgx.Tx, server, viewer string) (s store.Sighting, found bool, err error) {
	stored, _, err := readSightings(ctx, tx, sightingName(store.Sighting{Server: server, Viewer: viewer}))
	if len(stored) == 0 {
		return store.Sighting{}, false, err
	}
	return stored[0], true, err
}

func saveDraft(ctx context.Context, tx pgx.Tx, server string, draft *store.Draft) error {
	for _, sighting := range draft.Sightings() {
		if err := writeSighting(ctx, tx, sighting); err != nil {
			return err
		}
	}
	budget := draft.Budget.Marshal()
	if budget == nil {
		return nil
	}
	return writeRow(ctx, tx, budgetName(server), budget)
}

// orderSightings carries out store.PlanOrder.
func orderSightings(ctx context.Context, tx pgx.Tx, server string, lists []Record) error {
	if len(lists) == 0 {
		return nil
	}
	outlines, err := readOutlines(ctx, tx, server)
	if err != nil {
		return err
	}
	order := store.PlanOrder(outlines, lists)
	for viewer, dates := range order.Dates {
		sighting, found, err := readSighting(ctx, tx, server, viewer)
		if found {
			maps.Copy(sighting.SeenAt, dates)
			err = writeSighting(ctx, tx, sighting)
		}
		if err != nil {
			return err
		}
	}
	for _, viewer := range order.Surplus {
		name := sightingName(store.Sighting{Server: server, Viewer: viewer})
		if err := exec(ctx, tx, "DELETE FROM mcptack_sightings WHERE name = $1", name); err != nil {
			return err
		}
	}
	return nil
}

func readOutlines(ctx context.Context, tx pgx.Tx, server string) (outlines []store.Outline, err error) {
	const headers = `SELECT substring(body for position('\x0a'::bytea in body))
		FROM mcptack_sightings WHERE starts_with(name, $1)`
	rows, _ := tx.Query(ctx, headers, store.FileName(server)+"/") // its error comes again from the rows
	var header []byte
	_, err = pgx.ForEachRow(rows, []any{&header}, func() error {
		if outline, err := store.ParseOutline(bytes.NewReader(header)); err == nil {
			outlines = append(outlines, outline)
		}
		return nil
	})
	return outlines, explain(err)
}

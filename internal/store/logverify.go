package store

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// Fault is what is wrong with an entry.
type Fault string

const (
	FaultEdited  Fault = "edited"
	FaultMissing Fault = "missing"
	FaultExtra   Fault = "extra" // a line that repeats an entry, or stands out of order
)

// LogBreak is the first place where the chain doesn't hold.
type LogBreak struct {
	Seq   int64  `json:"seq"`
	Fault Fault  `json:"fault"`
	File  string `json:"file,omitzero"`
	Line  int    `json:"line,omitzero"`
}

// LogProof is the result of checking a chain. First, Last and Hash describe the part that holds.
type LogProof struct {
	Entries int64 `json:"entries"`
	// OlderDecisions counts those of the entries that come before First, and outlasted the entries around them.
	OlderDecisions int64 `json:"olderDecisions,omitzero"`

	First int64          `json:"first,omitzero"`
	Last  int64          `json:"last,omitzero"`
	Hash  catalog.Digest `json:"hash,omitzero"`
	Break *LogBreak      `json:"break,omitzero"`
	// Torn is set if an unfinished line follows the last entry. The next writer drops it.
	Torn bool `json:"torn,omitzero"`
}

// Follow checks the next line, which ends in a line feed, and reports whether the chain still holds.
// It fails for a line that a newer mcptack wrote.
func (p *LogProof) Follow(line []byte) (bool, error) {
	link := Link{p.Last, p.Hash}
	entry, err := ParseEntry(line)
	if p.Entries == 0 && entry.Event == EventRotated {
		link = Link{entry.Seq - 1, entry.Previous} // what came before is gone; VerifyLog asks whether it should be
	}
	want := link.Seq + 1
	holds := link.leadsTo(line)
	switch {
	case holds && errors.Is(err, errNewerEntry):
		return false, fmt.Errorf("cannot check entry %d of the log: %w", want, err)
	case holds && entry.Seq == want:
		p.Entries++
		if p.Entries == 1 {
			p.First = want
		}
		p.Last, p.Hash = want, entry.Hash
		return true, nil
	case err != nil || entry.Seq == want || link.leadsTo(renumber(line, entry.Seq, want)):
		p.Break = &LogBreak{Seq: want, Fault: FaultEdited}
	case entry.Seq > want:
		p.Break = &LogBreak{Seq: want, Fault: FaultMissing}
	default:
		p.Break = &LogBreak{Seq: entry.Seq, Fault: FaultExtra}
	}
	return false, nil
}

// renumber returns a line as it would be with another number.
func renumber(line []byte, from, to int64) []byte {
	field := func(seq int64) []byte { return strconv.AppendInt([]byte(seqKey), seq, 10) }
	return bytes.Replace(line, field(from), field(to), 1)
}

// VerifyLog checks the whole chain and the kept decisions, and names the first entry that was edited or is missing.
func (h Home) VerifyLog() (LogProof, error) {
	snapshot, err := h.snapshotLog()
	if err != nil {
		return LogProof{}, err
	}
	defer snapshot.close()
	proof, err := snapshot.verifyChain()
	if err != nil {
		return proof, err
	}
	older, broken, err := snapshot.verifyDecisions()
	proof.Entries += older
	proof.OlderDecisions = older
	if broken != nil && (proof.Break == nil || broken.Seq < proof.Break.Seq) {
		proof.Break = broken
	}
	return proof, err
}

func (s *logSnapshot) verifyChain() (LogProof, error) {
	var proof LogProof
	oldest := int64(1)
	for _, file := range s.files {
		var unreadable error
		err := file.lines(func(number int, line []byte) (holds bool) {
			holds, unreadable = proof.Follow(line)
			if holds && number == 1 {
				marker, _ := ParseEntry(line)
				oldest = max(oldest, marker.Oldest)
			}
			if holds && proof.Last == s.head.last.Seq && proof.Hash != s.head.last.Hash {
				holds = false
				proof.Break = &LogBreak{Seq: proof.Last, Fault: FaultEdited}
			}
			if proof.Break != nil {
				proof.Break.File, proof.Break.Line = file.Name(), number
			}
			return holds
		})
		if err := errors.Join(err, unreadable); err != nil || proof.Break != nil {
			return proof, err
		}
		proof.Torn = file.torn
	}
	tail := logTail{last: Link{proof.Last, proof.Hash}, torn: proof.Torn}
	switch {
	case proof.First > oldest:
		proof.Break = &LogBreak{Seq: oldest, Fault: FaultMissing}
	case tail.resume(s.head.last).Seq > proof.Last:
		proof.Break = &LogBreak{Seq: proof.Last + 1, Fault: FaultMissing}
	}
	return proof, nil
}

// verifyDecisions checks the kept decisions, and counts the sound ones that the chain no longer holds.
func (s *logSnapshot) verifyDecisions() (older int64, broken *LogBreak, err error) {
	start := s.start().Seq
	var last int64
	err = s.decisions.lines(func(number int, line []byte) bool {
		kept, sound := parseKept(line)
		switch {
		case !sound || !kept.wasUnedited():
			broken = &LogBreak{Seq: max(seqOf(line), last+1), Fault: FaultEdited}
		case kept.Seq <= last || kept.After < last:
			broken = &LogBreak{Seq: kept.Seq, Fault: FaultExtra}
		case kept.After > last:
			broken = &LogBreak{Seq: kept.After, Fault: FaultMissing}
		}
		if broken != nil {
			broken.File, broken.Line = s.decisions.Name(), number
			return false
		}
		last = kept.Seq
		if last < start {
			older++
		}
		return true
	})
	if broken == nil && last < s.head.kept.Seq {
		broken = &LogBreak{Seq: s.head.kept.Seq, Fault: FaultMissing}
	}
	return older, broken, err
}

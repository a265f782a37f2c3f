package archive

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"

	"stallwatch/internal/figure"
	"stallwatch/internal/limit"
)

// RatioFrom is the unpacked size from which Limits.Ratio applies. Below it, a real bundle may be nearly all zeros.
const RatioFrom = 32e9

// Limits bound a walk. A zero is no limit.
type Limits struct {
	Entries int64
	// Unpacked is in bytes, and Ratio in times the bundle's own size.
	Unpacked, Ratio int64
}

// budget stops a walk that passes a limit. Sizes that an archive states and bytes that come out of
// decompressors are counted apart: the first refuse a bomb before it is read, and the second cannot lie.
type budget struct {
	Limits
	stop                              context.CancelCauseFunc
	entries, packed, stated, produced atomic.Int64
}

// admit counts an entry of any type.
func (b *budget) admit(statedSize int64) error {
	entries := b.entries.Add(1)
	if b.Entries > 0 && entries > b.Entries {
		return b.refuse("it has more entries", figure.Count(int(b.Entries)), "--max-entries")
	}
	return b.spend(&b.stated, statedSize)
}

func (b *budget) spend(account *atomic.Int64, size int64) error {
	// A forged size, huge or negative, counts as an exabyte: that is past any limit, but a few of them do not overflow.
	const exabyte = 1 << 60
	spent := account.Add(int64(min(uint64(size), exabyte)))
	switch {
	case b.Unpacked > 0 && spent > b.Unpacked:
		return b.refuse("it unpacks to more", figure.Bytes(b.Unpacked), "--max-unpacked")
	case b.Ratio > 0 && spent > RatioFrom && spent/b.Ratio > b.packed.Load():
		return b.refuse("it unpacks to over "+figure.Bytes(RatioFrom)+", and to more", fmt.Sprintf("%d times its size", b.Ratio), "--max-ratio")
	}
	return nil
}

func (b *budget) refuse(what, most, flag string) error {
	err := limit.Exceeded(what, most, flag)
	b.stop(err)
	return err
}

// meteredReader counts a decompressor's output.
type meteredReader struct {
	io.ReadCloser
	budget *budget
}

func (r meteredReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	overErr := r.budget.spend(&r.budget.produced, int64(n))
	if overErr != nil {
		return 0, overErr
	}
	return n, err
}

// Decompress returns the content of r, which is the entry's and may be compressed, within the bundle's limits.
func (e Entry) Decompress(r io.Reader) (io.ReadCloser, error) {
	plain, wasPacked, err := decompress(r)
	if err != nil || !wasPacked || e.budget == nil {
		return plain, err
	}
	return meteredReader{plain, e.budget}, nil
}

// CountUnpacked counts bytes that the entry's own format packs. Past a limit it gives an error, and the walk ends.
func (e Entry) CountUnpacked(size int64) error {
	if e.budget == nil {
		return nil
	}
	return e.budget.spend(&e.budget.produced, size)
}

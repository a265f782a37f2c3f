package goodput

import (
	"encoding/binary"
	"errors"
	"math"
)

// An item's first byte holds its flags in the low bits, and its kind above them.
const (
	flagBits = 5
	flagMask = 1<<flagBits - 1
)

// packItems writes times, step numbers and seqs as differences from the item before, which are small.
func packItems(items []item) []byte {
	const usualSize = 14
	b := binary.AppendUvarint(make([]byte, 0, usualSize*len(items)), uint64(len(items)))
	var last item
	for _, it := range items {
		b = append(b, byte(it.kind)<<flagBits|byte(it.flags))
		b = binary.AppendVarint(b, int64(it.name))
		b = binary.AppendVarint(b, it.start-last.start)
		b = binary.AppendVarint(b, it.end-it.start)
		b = binary.AppendVarint(b, it.step-last.step)
		b = binary.AppendVarint(b, it.seq-last.seq)
		if it.isWork() {
			b = binary.LittleEndian.AppendUint64(b, math.Float64bits(it.value))
		}
		last = it
	}
	return b
}

var errDamaged = errors.New("a window of the run is damaged")

func unpackItems(b []byte) ([]item, error) {
	count, size := binary.Uvarint(b)
	if size <= 0 || count > uint64(len(b)) {
		return nil, errDamaged
	}
	b = b[size:]
	items := make([]item, count)
	last := &item{}
	for i := range items {
		if len(b) == 0 {
			return nil, errDamaged
		}
		it := &items[i]
		it.kind = itemKind(b[0] >> flagBits)
		it.flags = flags(b[0] & flagMask)
		b = b[1:]

		var numbers [5]int64 // in the order of packItems
		for j := range numbers {
			numbers[j], size = binary.Varint(b)
			if size <= 0 {
				return nil, errDamaged
			}
			b = b[size:]
		}
		it.name = nameID(numbers[0])
		it.start = last.start + numbers[1]
		it.end = it.start + numbers[2]
		it.step = last.step + numbers[3]
		it.seq = last.seq + numbers[4]
		if it.isWork() {
			if len(b) < 8 {
				return nil, errDamaged
			}
			it.value = math.Float64frombits(binary.LittleEndian.Uint64(b))
			b = b[8:]
		}
		last = it
	}
	return items, nil
}

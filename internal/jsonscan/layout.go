package jsonscan

import "encoding/binary"

// These bound what a Layout learns: in all, and at one place in an object.
const (
	maxSteps        = 512
	maxAlternatives = 12
)

// Layout scans a run of objects as Object does. Where one has the keys and spacing of an
// earlier one, it is faster, since it then only compares the text between the values.
//
// It learns {"a": 1, "b": 2} as three steps, with a value after each but the last:
//
//	`{"a": `  `, "b": `  `}`
type Layout struct {
	// Field says where a key's raw value goes, or returns nil.
	Field func(key []byte) *[]byte
	// InnerField does the same for the keys of an object that is the value of the key outer. It may be nil.
	InnerField func(outer, key []byte) *[]byte

	first *step
	steps int
}

// step is the text from one value to the next, or to the closing brace.
type step struct {
	text string
	// words are the first sixteen bytes of the text, and masks say which of those it has. Comparing them needs no call.
	words, masks [2]uint64
	field        *[]byte // where the value after the text goes, or nil
	closes       bool    // the text ends the object

	next        *step // what followed the value
	alternative *step // what another object had in place of this text
	inner       *step // the first step of the value, if that was an object
}

const wordBytes = 16

func newStep(text []byte) *step {
	s := &step{text: string(text)}
	for i, c := range text[:min(len(text), wordBytes)] {
		s.words[i/8] |= uint64(c) << (i % 8 * 8)
		s.masks[i/8] |= 0xFF << (i % 8 * 8)
	}
	return s
}

func (s *step) isAt(b []byte, i int) bool {
	return i+len(s.text) <= len(b) && string(b[i:i+len(s.text)]) == s.text
}

// Object scans the object whose brace is at b[i]. Members before a fault are still stored.
func (l *Layout) Object(b []byte, i int) int {
	end := l.first.match(b, i, 0)
	if end >= 0 {
		return end
	}
	return l.learn(&l.first, b, i, nil)
}

// match follows the steps from s through the object at b[i]. It gives Bad for whatever it has not seen.
func (s *step) match(b []byte, i, depth int) int {
	for s != nil {
		start := i + len(s.text)
		var isSame bool
		if i+wordBytes <= len(b) {
			ahead := b[i : i+wordBytes]
			isSame = binary.LittleEndian.Uint64(ahead)&s.masks[0] == s.words[0] && binary.LittleEndian.Uint64(ahead[8:])&s.masks[1] == s.words[1]
			isSame = isSame && (len(s.text) <= wordBytes || s.isAt(b, i))
		} else {
			isSame = s.isAt(b, i)
		}
		switch {
		case !isSame:
			s = s.alternative
			continue
		case s.closes:
			return start
		case start == len(b):
			return Bad
		case b[start] == '"':
			i = String(b, start)
		case b[start] == '{' && depth == 0:
			i = s.inner.match(b, start, depth+1)
		default:
			i = value(b, start, depth)
		}
		if i < 0 {
			break
		}
		if s.field != nil {
			*s.field = b[start:i]
		}
		s = s.next
	}
	return Bad
}

// learn scans an object, and notes its steps and those of the objects directly in it.
// link is the pointer to its first step, and then to each next one. It is nil once there is no room for more.
// outer is the key whose value the object is, and nil for the outermost.
func (l *Layout) learn(link **step, b []byte, i int, outer []byte) int {
	depth := 0
	if outer != nil {
		depth = 1
	}
	textStart := i
	end := object(b, i, depth, func(key, value []byte) {
		var field *[]byte
		switch {
		case outer == nil:
			field = l.Field(key)
		case l.InnerField != nil:
			field = l.InnerField(outer, key)
		}
		if field != nil {
			*field = value
		}
		valueStart := cap(b) - cap(value) // since value is a slice of b
		s := l.findOrAdd(link, b[textStart:valueStart])
		textStart = valueStart + len(value)
		link = nil
		var innerLink **step
		if s != nil {
			s.field = field
			link = &s.next
			innerLink = &s.inner
		}
		if outer == nil && value[0] == '{' {
			l.learn(innerLink, b, valueStart, key)
		}
	})
	if end < 0 {
		return end
	}
	last := l.findOrAdd(link, b[textStart:end])
	if last != nil {
		last.closes = true
	}
	return end
}

// findOrAdd returns the step with this text among the alternatives at link, or nil if it is new and there is no room.
func (l *Layout) findOrAdd(link **step, text []byte) *step {
	if link == nil {
		return nil
	}
	for range maxAlternatives {
		s := *link
		switch {
		case s == nil && l.steps == maxSteps:
			return nil
		case s == nil:
			l.steps++
			*link = newStep(text)
			return *link
		case s.text == string(text):
			return s
		}
		link = &s.alternative
	}
	return nil
}

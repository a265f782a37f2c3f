package jsonscan

// These bound what a Layout learns.
const maxLeads, maxChoices = 512, 12

// Layout scans a run of objects as Object does. Where one has the keys and spacing of an
// earlier one, it is faster, since it then only compares the text between the values.
type Layout struct {
	// Field says where a key's raw value goes, or returns nil.
	Field func(key []byte) *[]byte

	first *lead
	leads int
}

// lead is the text from one value to the next, with its key, or to the closing brace.
type lead struct {
	text   string
	field  *[]byte
	closes bool
	// next has been seen after its value, other in its place, and inner in its value.
	next, other, inner *lead
}

// Object scans the object whose brace is at b[i]. Members before a fault are still stored.
func (l *Layout) Object(b []byte, i int) int {
	if end := l.first.match(b, i, 0); end >= 0 {
		return end
	}
	return l.learn(&l.first, b, i, 0)
}

// match gives Bad for whatever it has not seen.
func (d *lead) match(b []byte, i, depth int) int {
	for d != nil {
		start := i + len(d.text)
		switch {
		case start > len(b) || string(b[i:start]) != d.text:
			d = d.other
			continue
		case d.closes:
			return start
		case start == len(b):
			return Bad
		case b[start] == '"':
			i = String(b, start)
		case b[start] == '{' && d.inner != nil:
			i = d.inner.match(b, start, depth+1)
		default:
			i = value(b, start, depth)
		}
		if i < 0 {
			break
		}
		if d.field != nil {
			*d.field = b[start:i]
		}
		d = d.next
	}
	return Bad
}

// learn scans an object, and notes its leads and those of the objects directly in it.
func (l *Layout) learn(place **lead, b []byte, i, depth int) int {
	end := object(b, i, depth, func(key, value []byte) {
		var field *[]byte
		if depth == 0 {
			if field = l.Field(key); field != nil {
				*field = value
			}
		}
		start := cap(b) - cap(value)
		d := l.note(place, b[i:start])
		if place, i = nil, start+len(value); d == nil {
			return
		}
		if place, d.field = &d.next, field; depth == 0 && value[0] == '{' {
			l.learn(&d.inner, b, start, 1)
		}
	})
	if end >= 0 {
		if d := l.note(place, b[i:end]); d != nil {
			d.closes = true
		}
	}
	return end
}

// note finds or adds a lead among those at a place. It returns nil where there is no place or no room.
func (l *Layout) note(place **lead, text []byte) *lead {
	for choices := 0; place != nil && choices < maxChoices; choices, place = choices+1, &(*place).other {
		if *place == nil && l.leads < maxLeads {
			*place, l.leads = &lead{text: string(text)}, l.leads+1
		}
		if *place == nil || (*place).text == string(text) {
			return *place
		}
	}
	return nil
}

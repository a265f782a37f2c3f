package gpu

import (
	"bytes"
	"regexp"
	"strings"
)

// maxRawNames bounds the names that are remembered as they stood in the file. Some hold a counter, and never come again.
const maxRawNames = 1 << 17

// Role is what sort of thing a host event is.
type Role uint8

// The roles.
const (
	Annotation Role = iota // a range that the program marked, with record_function or NVTX
	Operator
	Call  // into the GPU's runtime or driver
	Frame // a Python function
	// Overhead is the profiler's own work.
	Overhead
	roles
)

// Kernel is what activities with the same name have in common. It may be a copy.
type Kernel struct {
	Name   string `json:"name"`
	Kind   Kind   `json:"kind"`
	Family string `json:"family"`
	// Collective is what its name says that it does, if it communicates.
	Collective string `json:"collective,omitempty"`
}

// Label is what host events with the same name and inputs have in common.
type Label struct {
	Name string `json:"name"`
	Inputs
	// IsStep marks an iteration.
	IsStep bool `json:"is_step,omitempty"`

	message int32
	reason  Reason // what a gap is put down to while it runs, if its name says
}

// Range is an annotation, within those that enclose it.
type Range struct {
	Label  int32 `json:"label"`
	Parent int32 `json:"parent"`
}

// Names are what a Work's numbers refer to. Entry 0 of Labels, Messages and Ranges stands for none.
type Names struct {
	Kernels  []Kernel  `json:"kernels"`
	Labels   []Label   `json:"labels"`
	Messages []Message `json:"messages"`
	Ranges   []Range   `json:"ranges"`
}

// nameIndex looks events up by their raw names, so that each is decoded and classified once.
type nameIndex struct {
	Names
	key                   []byte // reused for each look-up
	rawKernels, rawLabels map[string]int32
	labelAt               map[Label]int32
	messageAt             map[Message]int32
	rangeAt               map[Range]int32
}

func newNameIndex() nameIndex {
	return nameIndex{
		Names:      Names{Labels: []Label{{}}, Messages: []Message{{}}, Ranges: []Range{{}}},
		rawKernels: map[string]int32{}, rawLabels: map[string]int32{},
		labelAt: map[Label]int32{{}: 0}, messageAt: map[Message]int32{}, rangeAt: map[Range]int32{},
	}
}

// intern returns a value's place in a list, to which it is added if it is new.
func intern[T comparable](list *[]T, places map[T]int32, value T) int32 {
	place, known := places[value]
	if !known {
		place = int32(len(*list))
		places[value] = place
		*list = append(*list, value)
	}
	return place
}

func (n *nameIndex) kernel(a *Activity, decode func([]byte) string) int32 {
	key := a.Name
	if a.IsCopy {
		n.key = append(append(n.key[:0], key...), 0)
		key = n.key
	}
	if index, known := n.rawKernels[string(key)]; known {
		return index
	}
	k := Kernel{Name: decode(a.Name), Kind: Memory}
	if !a.IsCopy {
		k.Kind = Classify(k.Name)
	}
	k.Family = Family(k.Name, k.Kind)
	if k.Kind == Communication {
		k.Collective = firstMatch(collectives, ShortName(k.Name))
	}
	index := int32(len(n.Kernels))
	n.Kernels = append(n.Kernels, k)
	n.rawKernels[string(key)] = index
	return index
}

func (n *nameIndex) message(m Message) int32 {
	if m == (Message{}) {
		return 0
	}
	index, known := n.messageAt[m]
	if !known {
		index = int32(len(n.Messages))
		n.messageAt[m] = index
		m.Collective = strings.TrimPrefix(firstMatch(collectives, m.Collective), unmatched)
		n.Messages = append(n.Messages, m)
	}
	return index
}

func (n *nameIndex) label(e *HostEvent, decode func([]byte) string) int32 {
	key := e.Name
	if e.Role == Frame && bytes.Contains(key[:min(len(key), 2)], []byte("<")) {
		key, _, _ = bytes.Cut(key, []byte(" at 0x")) // as newLabel does, or each object would be a new name
	}
	if e.Shapes != nil {
		n.key = append(n.key[:0], key...)
		n.key = append(n.key, 0)
		n.key = append(n.key, e.Shapes...)
		n.key = append(n.key, e.Types...)
		key = n.key
	}
	index, known := n.rawLabels[string(key)]
	if !known {
		index = intern(&n.Labels, n.labelAt, newLabel(decode(e.Name), e.Shapes, e.Types))
		if len(n.rawLabels) < maxRawNames {
			n.rawLabels[string(key)] = index
		}
	}
	if e.Message == nil {
		return index
	}
	label := n.Labels[index]
	label.message = n.message(*e.Message)
	return intern(&n.Labels, n.labelAt, label)
}

// named returns the label of a name that no event has.
func (n *nameIndex) named(name string) int32 { return intern(&n.Labels, n.labelAt, Label{Name: name}) }

var objectAddress = regexp.MustCompile(` at 0x[0-9a-fA-F]+>$`)

func newLabel(name string, shapes, types []byte) Label {
	if strings.HasPrefix(name, "<") {
		name = objectAddress.ReplaceAllString(name, ">")
	}
	return Label{Name: name, Inputs: readInputs(name, shapes, types), IsStep: stepMarker(name) >= 0, reason: reasonIn(name)}
}

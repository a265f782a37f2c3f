package catalog

import (
	"slices"

	"stallwatch/internal/facts/filelabel"
	"stallwatch/internal/fault"
)

// ErrRelabelled refuses the result of a reading during which the report's labels were changed.
var ErrRelabelled = fault.New(fault.NotReady, "the report was relabelled meanwhile")

// Labelling is what people have said of a bundle's files since it was packed. Every reading of its archive uses it.
type Labelling struct {
	// Revision is that of the stored labelling which this one was made from.
	Revision int
	// Baseline is the upload's. It matters only where it makes a deployment of a folder such as run1.
	Baseline string
	// Labels follow those of the bundle's stallwatch.json.
	Labels []filelabel.Label
}

// Equal reports whether two labellings say the same.
func (l Labelling) Equal(other Labelling) bool {
	return l.Baseline == other.Baseline && slices.EqualFunc(l.Labels, other.Labels, func(a, b filelabel.Label) bool { return a.Key() == b.Key() })
}

// List is the labels, and never nil.
func (l Labelling) List() []filelabel.Label { return append([]filelabel.Label{}, l.Labels...) }

// Remove takes away the label that has the key, if one has.
func (l *Labelling) Remove(key string) {
	l.Labels = slices.DeleteFunc(l.List(), func(label filelabel.Label) bool { return label.Key() == key })
}

// Add puts a label last, where it has the last word. One that is already there moves.
func (l *Labelling) Add(label filelabel.Label) {
	l.Remove(label.Key())
	l.Labels = append(l.Labels, label)
}

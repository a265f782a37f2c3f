package facts

// Source is how some requests of one file were understood: one run of a tool, or the rows that have the same labels.
type Source struct {
	Path string `json:"path"`
	// Part counts the sources of a file that has several, from 1. A label can pick one by it.
	Part int `json:"part,omitzero"`
	// Owner is the group that they count in. It may be empty if they were left out.
	Owner
	Conditions
	Instance string `json:"instance,omitzero"`
	Repeat   string `json:"repeat,omitzero"`
	Requests int    `json:"requests"`
	// LeftOut says why they do not count, as in "the tool marks it as warm-up". It is empty if they do.
	LeftOut string `json:"left_out,omitzero"`
}

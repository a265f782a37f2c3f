package facts

import (
	"cmp"
	"math"
	"path"
	"strconv"
	"strings"
)

const (
	// sameLoadWithin is how far two stated loads may differ. A sweep that chooses its own rates never repeats one exactly.
	sameLoadWithin = 0.01
	// SameLengthWithin is how far two mean lengths may differ before that alone could explain a slowdown of 10%.
	SameLengthWithin = 0.10
	// PooledWithin is how far the mean lengths of runs may differ and still be one kind of work.
	// It is wider, since repeats and instances draw different prompts from one data set.
	PooledWithin = 2 * SameLengthWithin
	// fewTokens is a difference in length that never matters, such as that of a chat template.
	fewTokens = 2
)

// Conditions are what a run did, and how hard it was driven. Only runs under like conditions can be compared.
type Conditions struct {
	Demand Demand `json:"demand,omitzero"`
	Work   Work   `json:"work,omitzero"`
}

// Demand is the load that a client was told to put on one instance. Users know it as "load".
type Demand struct {
	// Stated says that the file gives the load. A zero then means unlimited.
	Stated      bool    `json:"stated,omitzero"`
	Concurrency float64 `json:"concurrency,omitzero"`
	Rate        float64 `json:"rate,omitzero"` // requests a second
}

// Equal reports whether two loads are the same within 1%. One that is not stated equals only another such.
func (d Demand) Equal(other Demand) bool {
	return d.Stated == other.Stated && within(d.Concurrency, other.Concurrency, sameLoadWithin) && within(d.Rate, other.Rate, sameLoadWithin)
}

// String is the load for people, or "" if it is not stated.
func (d Demand) String() string {
	concurrency := "concurrency " + strconv.FormatFloat(d.Concurrency, 'f', -1, 64)
	rate := strconv.FormatFloat(math.Round(d.Rate*1000)/1000, 'f', -1, 64) + " requests/s"
	switch {
	case !d.Stated:
		return ""
	case d.Concurrency > 0 && d.Rate > 0:
		return concurrency + " and " + rate
	case d.Concurrency > 0:
		return concurrency
	case d.Rate > 0:
		return rate
	}
	return "unlimited load"
}

// Work is what was asked of the server. What is not known is zero.
type Work struct {
	Model string `json:"model,omitzero"`
	// The lengths are the means of the successful requests, or else those that the client aimed for.
	InputTokens  float64 `json:"input_tokens,omitzero"`
	OutputTokens float64 `json:"output_tokens,omitzero"`
}

// Or fills what is not known from another account of the same work.
func (w Work) Or(other Work) Work {
	return Work{Model: cmp.Or(w.Model, other.Model), InputTokens: cmp.Or(w.InputTokens, other.InputTokens), OutputTokens: cmp.Or(w.OutputTokens, other.OutputTokens)}
}

// Like reports whether nothing that is known of both tells them apart.
func (w Work) Like(other Work) bool { return w.LikeWithin(other, SameLengthWithin) }

// LikeWithin is Like, with another tolerance for the lengths.
func (w Work) LikeWithin(other Work, share float64) bool {
	return !w.ModelDiffers(other) && !LengthsDiffer(w.InputTokens, other.InputTokens, share) && !LengthsDiffer(w.OutputTokens, other.OutputTokens, share)
}

// ModelDiffers reports whether both name a model, and not the same one.
func (w Work) ModelDiffers(other Work) bool {
	// Hosts keep one model in different folders. A last part without a size or a version, such as "final", tells nothing.
	name := path.Base(w.Model)
	isSameElsewhere := name == path.Base(other.Model) && strings.ContainsAny(name, "0123456789")
	return w.Model != "" && other.Model != "" && w.Model != other.Model && !isSameElsewhere
}

// LengthsDiffer reports whether both lengths are known, and more than a share apart.
func LengthsDiffer(a, b, share float64) bool {
	return a > 0 && b > 0 && math.Abs(a-b) > fewTokens && !within(a, b, share)
}

func within(a, b, share float64) bool { return math.Abs(a-b) <= share*min(a, b) }

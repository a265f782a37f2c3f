// Package bulky names the files that are left out when a folder is packed for upload, since no reader can use them.
// The agent and the front page both go by it.
package bulky

import "regexp"

const (
	video   = `mp4|m4v|mkv|mov|avi|webm|mpe?g|y4m`
	images  = `gif|png|jpe?g|webp`
	audio   = `wav|mp3|flac|ogg|opus`
	weights = `safetensors|pt|pth|ckpt|bin|gguf|onnx|h5|distcp|nemo|engine|npy|npz`
)

// These regular expressions mean the same in Go and in JavaScript. They take a path with forward slashes.
const (
	// Pattern matches media and weights. Apply it in any case, as in new RegExp(pattern, "i").
	Pattern = `\.(` + video + `|` + images + `|` + audio + `|` + weights + `)$`
	// LitterPattern matches what Git, Python and macOS leave in a folder, and anything under it. Case matters.
	LitterPattern = `(^|/)(\.git|__pycache__|__MACOSX|\.DS_Store|\._[^/]*)(/|$)`
)

var (
	mediaOrWeights = regexp.MustCompile(`(?i)` + Pattern)
	litter         = regexp.MustCompile(LitterPattern)
)

// Is reports whether a file is media or weights. The user should be told when one is left out.
func Is(path string) bool { return mediaOrWeights.MatchString(path) }

// IsLitter reports whether a file or folder can be left out without a word.
func IsLitter(path string) bool { return litter.MatchString(path) }

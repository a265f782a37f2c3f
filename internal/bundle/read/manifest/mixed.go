package manifest

import (
	"math"

	"stallwatch/internal/jsonscan"
)

// A mixed cut of Lhotse has no duration. It has tracks, each a cut at an offset, and lasts until the last of them ends.
const (
	tracksKey   = "tracks"
	cutDuration = "duration"
)

// mixedDuration is the length in seconds of a JSON list of tracks, or NaN if it is none or one of them has no length.
func mixedDuration(tracks []byte) float64 {
	// Lhotse rounds too, so that 0.1 and 3.9 make 4 and not a hair less.
	return math.Round(endOfTracks(jsonscan.StreamOf(tracks), 0)*1e8) / 1e8
}

func endOfTracks(s *jsonscan.Stream, depth int) float64 {
	const maxDepth = 16
	if s.Peek() != '[' || depth > maxDepth {
		return math.NaN()
	}
	end := math.Inf(-1)
	s.Array(func() {
		offset, length, isMuted := 0.0, math.NaN(), false
		s.Object(func(key string) {
			switch key {
			case "offset":
				offset = readNumber(s)
			case "mute":
				isMuted = string(s.Scalar(len("false"))) == "true"
			case "cut":
				s.Object(func(key string) {
					switch key {
					case cutDuration:
						length = readNumber(s)
					case tracksKey:
						length = endOfTracks(s, depth+1)
					}
				})
			}
		})
		if !isMuted {
			end = max(end, offset+length)
		}
	})
	if math.IsInf(end, 0) {
		return math.NaN()
	}
	return end
}

// readNumber gives NaN for any other value.
func readNumber(s *jsonscan.Stream) float64 {
	const maxLength = 64
	if value, ok := jsonscan.Float(s.Scalar(maxLength)); ok {
		return value
	}
	return math.NaN()
}

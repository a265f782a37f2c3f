package stagelog

import (
	"regexp"
	"strings"
)

var (
	startUp = regexp.MustCompile(`(?i)warm[-_ ]?up|^load(ing)?[_ ]?(model|weight|checkpoint)|^(model|weight)s?[_ ]?load|^init( |$|_(model|worker|engine))|Total Cost$`)
	// A counter in a name, as in LightX2V's "segment end2end 2/5", would make each call a stage of its own.
	counter = regexp.MustCompile(` \d+ ?/ ?\d+$`)
)

// stageName tidies a name. It gives "" for start-up work, which serves no request.
func stageName(raw []byte) string {
	name := strings.TrimSpace(strings.ToValidUTF8(string(raw), "\uFFFD"))
	if startUp.MatchString(name) {
		return ""
	}
	return counter.ReplaceAllString(name, "")
}

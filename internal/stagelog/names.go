package stagelog

import (
	"regexp"
	"strings"
)

var (
	startUp = regexp.MustCompile(`(?i)warm[-_ ]?up|^load(ing)?[_ ]?(model|weight|checkpoint)|^(model|weight)s?[_ ]?load|^init( |$|_(model|worker|engine))|Total Cost$`)
	total   = regexp.MustCompile(`^(\w*Pipeline\w*\.forward|RUN pipeline|OmniTiming|Pixel data generated|(?i:total|e2e|end[-_]to[-_]end))$`)
	// A counter in a name, as in LightX2V's "segment end2end 2/5", would make each call a stage of its own.
	counter = regexp.MustCompile(` \d+ ?/ ?\d+$`)

	// nests pairs the names of inner stages with that of the stage around them.
	nests = []struct {
		inner *regexp.Regexp
		outer string
	}{
		{regexp.MustCompile(`^(\w+)\.\w*vae\w*\.decode\w*$`), "${1}.decode"},
		{regexp.MustCompile(`^(\w+)\.(text_encoder|tokenizer)\w*\.\w+$`), "${1}.encode_prompt"},
		{regexp.MustCompile(`^(\w+)\.transformer\w*\.\w+$`), "${1}.diffuse"},
		{regexp.MustCompile(`^.*\b(infer_main|step_pre|step_post|Run Dit every step|segment end2end)$`), "Run DiT"},
		{regexp.MustCompile(`^Run (Text|Image|VAE) Encoder$`), "Run Encoders"},
	}
)

// IsTotal reports whether a stage covers a whole request.
func IsTotal(stage string) bool { return total.MatchString(stage) }

// Outer names the stage that is known to contain this one, or gives "".
func Outer(stage string) string {
	for _, nest := range nests {
		if nest.inner.MatchString(stage) {
			return nest.inner.ReplaceAllString(stage, nest.outer)
		}
	}
	if outer, _, nested := strings.Cut(stage, "/"); nested {
		return outer
	}
	if dot := strings.LastIndexByte(stage, '.'); dot > 0 {
		return stage[:dot]
	}
	return ""
}

// stageName tidies a name. It gives "" for start-up work, which serves no request.
func stageName(raw []byte) string {
	name := strings.TrimSpace(strings.ToValidUTF8(string(raw), "\uFFFD"))
	if startUp.MatchString(name) {
		return ""
	}
	return counter.ReplaceAllString(name, "")
}

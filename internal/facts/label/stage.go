package label

import (
	"regexp"
	"strings"
)

var (
	total = regexp.MustCompile(`^(\w*Pipeline\w*\.forward|RUN pipeline|OmniTiming|Pixel data generated|(?i:total|e2e|end[-_]to[-_]end))$`)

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

// IsTotalStage reports whether a stage covers a whole request.
func IsTotalStage(stage string) bool { return total.MatchString(stage) }

// OuterStage names the stage that is known to contain this one, or gives "".
func OuterStage(stage string) string {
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

package rundoc

import (
	"cmp"
	"fmt"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/training/goodput"
)

// Probe is the document of a probe. It answers for the device and the host, since a probe's goodput is mostly its own start-up.
func Probe(s *goodput.Summary) *present.Document {
	document := Document(s, nil)
	if s.StepCount == 0 || s.Status == goodput.Failed {
		return document
	}
	text := fmt.Sprintf("On %s, the probe's step takes %s. %s", cmp.Or(s.Device, "the CPU"), figure.Seconds(s.AvgStepS), hostVerdict(s))
	document.Answer = present.Answer{Text: text, Details: present.Texts(
		pace(s), "To judge that pace, run the probe on a host of the same kind that you trust, or here while nothing else runs.")}
	if s.Device == "" || s.Device == "cpu" {
		document.Answer.Details = append(present.Texts("PyTorch sees no GPU here. If there is one, check the driver and CUDA_VISIBLE_DEVICES."), document.Answer.Details...)
	}
	return document
}

// hostVerdict goes by the largest phase. Every step does the same work, so a spread comes from the host.
func hostVerdict(s *goodput.Summary) string {
	const enoughSteps, uneven = 20, 1.3
	if s.StepCount < enoughSteps || len(s.Phases) == 0 {
		return fmt.Sprintf("It takes %d steps to tell whether the host is steady.", enoughSteps)
	}
	phase := s.Phases[0]
	if phase.P95S < uneven*phase.MeanS {
		return "The host kept a steady pace."
	}
	return fmt.Sprintf("The host is uneven: one %s phase in twenty takes %s or more, against a mean of %s. Look for other work on its CPUs and GPU, and for throttling.",
		phase.Name, figure.Seconds(phase.P95S), figure.Seconds(phase.MeanS))
}

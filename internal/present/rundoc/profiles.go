package rundoc

import "stallwatch/internal/present"

// profiles is filled by the page, which knows who may ask for one.
var profiles = present.Section{
	ID: "profiles", Title: "Which operators take the time?", In: present.Page,
	Intro: "Every rank traces the same few steps with PyTorch's profiler, and the traces become a report. The job goes on, and the cost is counted as “profiling”.",
}

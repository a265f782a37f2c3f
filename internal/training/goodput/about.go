package goodput

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"stallwatch/internal/facts/tag"
	"stallwatch/internal/training/span"
)

// AboutEvent is the event in which an agent says what it runs. Its attrs have the fields of About.
const AboutEvent = "about"

// About is what a run was. Each field comes from the newest record that has it, and is null if none has.
type About struct {
	// Command has its secrets blanked by the agent.
	Command   []string `json:"command"`
	GitCommit *string  `json:"git_commit"`
	// GitDirty says whether tracked files differed from the commit.
	GitDirty *bool    `json:"git_dirty"`
	Python   *string  `json:"python"`
	Torch    *string  `json:"torch"`
	CUDA     *string  `json:"cuda"`
	Agent    *string  `json:"agent"`
	SlurmJob *string  `json:"slurm_job"`
	Tags     []string `json:"tags"`
	// GPUs are counted from the ranks' own records.
	GPUs []GPUCount `json:"gpus"`
}

// GPUCount is how many ranks work on one model of GPU.
type GPUCount struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// aboutField is one of About's fields as JSON, with the time of the record that gave it.
type aboutField struct {
	At    int64
	Value []byte
}

// aboutFields lists the attrs that each event may give.
var aboutFields = map[string][]string{
	AboutEvent:   {"command", "git_commit", "git_dirty", "agent", "slurm_job", "tags"},
	"job_start":  {"python", "torch", "cuda"},
	"configured": {"python", "torch", "cuda"},
}

const maxAboutField = 64 << 10 // bytes

func (s *state) noteAbout(record *span.Record) {
	for _, name := range aboutFields[record.Name] {
		value := record.Attr(name)
		known, isKnown := s.About[name]
		if value == nil || len(value) > maxAboutField || (isKnown && known.At > record.Start) {
			continue
		}
		if s.About == nil {
			s.About = map[string]aboutField{}
		}
		s.About[name] = aboutField{At: record.Start, Value: slices.Clone(value)}
	}
}

// aboutValue is the zero value for a field that is absent, or that was sent with another type.
func aboutValue[T any](s *state, name string) T {
	var value, none T
	if json.Unmarshal(s.About[name].Value, &value) != nil {
		return none
	}
	return value
}

func (s *state) about(ranks []Rank) About {
	tags := tag.Tidy(aboutValue[[]string](s, "tags")...)
	return About{
		Command:   append([]string{}, aboutValue[[]string](s, "command")...),
		GitCommit: aboutValue[*string](s, "git_commit"),
		GitDirty:  aboutValue[*bool](s, "git_dirty"),
		Python:    aboutValue[*string](s, "python"),
		Torch:     aboutValue[*string](s, "torch"),
		CUDA:      aboutValue[*string](s, "cuda"),
		Agent:     aboutValue[*string](s, "agent"),
		SlurmJob:  aboutValue[*string](s, "slurm_job"),
		Tags:      tags[:min(len(tags), tag.Most)],
		GPUs:      countGPUs(ranks),
	}
}

func countGPUs(ranks []Rank) []GPUCount {
	counts := map[string]int{}
	for _, rank := range ranks {
		if rank.Device != "" {
			counts[rank.Device]++
		}
	}
	gpus := []GPUCount{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		gpus = append(gpus, GPUCount{name, counts[name]})
	}
	slices.SortStableFunc(gpus, func(a, b GPUCount) int { return cmp.Compare(b.Count, a.Count) })
	return gpus
}

// fillAbout completes a summary from a release that knew neither what a run was, nor when each rank began.
func (s *Summary) fillAbout() {
	if s.About.Tags != nil {
		return
	}
	s.About = (&state{}).about(s.Ranks)
	if len(s.Attempts) == 0 {
		return
	}
	s.BeganNS = s.Attempts[0].StartNS
	for i := range s.Ranks {
		s.Ranks[i].BeganNS = s.BeganNS
	}
}

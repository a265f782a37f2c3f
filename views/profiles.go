package views

import (
	"context"
	"fmt"
	"hash/fnv"

	"stallwatch/internal/auth"
	"stallwatch/internal/figure"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/profiles"
)

// profilesEdition changes whenever the list of profiles would. It is empty if there are none.
func (p *RunPage) profilesEdition() string {
	if len(p.Profiles) == 0 {
		return ""
	}
	hash := fnv.New32a()
	for _, profile := range p.Profiles {
		fmt.Fprintln(hash, profile.ID, profile.Round, profile.Status, profile.Traces, profile.Problem, profile.ReportID)
	}
	return fmt.Sprintf("-%x", hash.Sum32())
}

func (p *RunPage) canBeProfiled(ctx context.Context) bool {
	return p.Summary.Status == goodput.Running && p.Summary.HasSteps() && !p.Expired && can(ctx, auth.Writer)
}

// withProfiles fills that section, unless it would have neither a button nor a profile.
func (p *RunPage) withProfiles(ctx context.Context, s sheet) sheet {
	if p.canBeProfiled(ctx) || len(p.Profiles) > 0 {
		s.additions["profiles"] = addition{end: profileList(p)}
	}
	return s
}

func (p *RunPage) isBeingProfiled() bool { return len(p.Profiles) > 0 && p.Profiles[0].IsOpen() }

// earlierReport is that of the newest profile before the one at a place in the list, or "".
func (p *RunPage) earlierReport(place int) string {
	for _, earlier := range p.Profiles[place+1:] {
		if earlier.ReportID != "" {
			return earlier.ReportID
		}
	}
	return ""
}

func profileTitle(p profiles.Profile) string {
	return fmt.Sprintf("%s from step %s", figure.Plural(int(p.Steps), "step"), figure.Count(int(p.FirstStep)))
}

func profileProgress(p profiles.Profile) string {
	switch {
	case p.Status == profiles.Failed:
		return "failed"
	case p.Status == profiles.Done && p.ReportID == "":
		return "its report was deleted"
	case p.Status == profiles.Packing:
		return "making the report"
	case p.Status == profiles.Waiting:
		return fmt.Sprintf("waiting: %d of %s", p.Traces, figure.Plural(len(p.Ranks), "rank"))
	}
	return fmt.Sprintf("%d of %s", p.Traces, figure.Plural(len(p.Ranks), "rank"))
}

package bench

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"

	"stallwatch/gpuagent/bench/plan"
	"stallwatch/internal/figure"
)

// DryRun prints what Run would do, with secrets blanked. It starts nothing and writes no file.
func DryRun(to io.Writer, p *plan.Plan, out string) error {
	path, err := filepath.Abs(out)
	if err != nil {
		return err
	}
	f := folder{path, p}
	records, err := f.steps()
	if err != nil {
		return err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Servers, each ready once GET %s succeeds", p.Server.Ready)
	if p.Server.Port == 0 {
		text.WriteString(" (the ports are chosen anew at each start)")
	}
	text.WriteString(":\n")
	var launches []launch
	var ports []int
	for index := range p.Instances {
		port, err := choosePort(p.Server, index, ports)
		if err != nil {
			return err
		}
		l := launch{p, index, port, f.instanceFolder(index)}
		ports = append(ports, port)
		launches = append(launches, l)
		fmt.Fprintf(&text, "  instance %d: %s %s\n", index, strings.Join(l.env(), " "), l.command())
	}
	text.WriteString("\nScenarios:\n")
	for _, scenario := range p.Scenarios {
		fmt.Fprintf(&text, "  %s: %s\n", scenario.Name, describe(scenario, launches[0]))
	}
	fmt.Fprintf(&text, "\nSteps, each of at least %s on each active instance:\n", figure.Plural(p.Requests, "measured request"))
	for i, s := range schedule(p) {
		fmt.Fprintf(&text, "  %2d. %s: %d of %d loaded active", i+1, s, len(s.work), s.loaded)
		if records[s.folder()].Complete {
			text.WriteString(" (done already)")
		}
		text.WriteString("\n")
	}
	fmt.Fprintf(&text, "\nAfter each start, an instance is warmed up with %s of each scenario.\n", figure.Plural(p.Warmup, "round"))
	if p.Profile != nil {
		fmt.Fprintf(&text, "A profile is %s between POST %s and POST %s.\n", figure.Plural(p.Profile.Requests, "round"), p.Profile.Start, p.Profile.Stop)
	}
	fmt.Fprintf(&text, "The bundle goes to %s.\n", path)
	_, err = io.WriteString(to, p.Secrets.Hide(text.String()))
	return err
}

func describe(s *plan.Scenario, first launch) string {
	const longestBody = 300
	if s.IsTool() {
		return first.toolCommand(s, "OUT", first.plan.Requests)
	}
	body := string(s.JSON)
	for _, part := range s.Multipart {
		if part.FileName == "" {
			body += fmt.Sprintf("%s=%q ", part.Name, part.Content)
		} else {
			body += fmt.Sprintf("%s=@%s ", part.Name, part.FileName)
		}
	}
	body = first.plan.Secrets.Hide(strings.TrimSpace(body)) // before it is cut, perhaps within a secret
	if len(body) > longestBody {
		body = strings.ToValidUTF8(body[:longestBody], "") + "…"
	}
	text := fmt.Sprintf("%s %s %s, %d at a time", http.MethodPost, s.Path, body, s.Concurrency)
	if len(s.Prompts) > 0 {
		text += ", with " + figure.Plural(len(s.Prompts), "prompt")
	}
	if s.Job != nil {
		text += fmt.Sprintf(", then GET %s every %v", s.Job.Poll, s.Job.Every)
	}
	if s.Job != nil && s.Job.Content != "" {
		text += ", then GET " + s.Job.Content
	}
	return text
}

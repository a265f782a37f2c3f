package testkit

import (
	"fmt"
	"strings"
)

// Profiler writes a PyTorch trace in which the host launches each kernel. Its times are microseconds.
type Profiler struct {
	Rank   int
	Device string
	// Args are added to each operator and kernel, as in `"Input Dims": [[2, 2]]`.
	Args string

	now    float64
	steps  int
	events []string
}

// Host adds an event on the main thread, at some time from now.
func (p *Profiler) Host(category, name string, after, length float64) {
	p.add(category, name, 900, after, length, "")
}

func (p *Profiler) add(category, name string, process int, after, length float64, args ...string) {
	joined := strings.Trim(strings.Join(args, ","), ",")
	p.events = append(p.events, fmt.Sprintf(`{"ph": "X", "cat": %q, "name": %q, "pid": %d, "tid": 7, "ts": %.3f, "dur": %.3f, "args": {%s}}`,
		category, name, process, 1000+p.now+after, length, joined))
}

// Launch takes 20 µs more than its kernel. In the gap before the kernel, 13 are before the launch, 5 in it and 2 after it.
func (p *Profiler) Launch(operator, kernel string, length float64) {
	link := fmt.Sprintf(`"correlation": %d`, len(p.events))
	p.add("cpu_op", operator, 900, 1, 10, p.Args)
	p.add("cuda_runtime", "cudaLaunchKernel", 900, 3, 5, link)
	p.add("kernel", kernel, p.Rank, 10, length, link, p.Args)
	p.now += length + 20
}

// Pause lets the GPU wait while the host is in something.
func (p *Profiler) Pause(category, name string, length float64) {
	p.Host(category, name, 0, length)
	p.now += length
}

// Range marks what work does.
func (p *Profiler) Range(name string, work func()) {
	began := p.now
	work()
	p.Host("user_annotation", name, began-p.now, p.now-began)
}

// Steps does the work so many times, each as a step.
func (p *Profiler) Steps(count int, work func()) *Profiler {
	for range count {
		p.Range(fmt.Sprint("ProfilerStep#", p.steps), work)
		p.steps++
	}
	return p
}

// Events are those so far.
func (p *Profiler) Events() []string { return p.events }

func (p *Profiler) String() string {
	head := fmt.Sprintf(`{"distributedInfo": {"rank": %d}, "deviceProperties": [{"id": %[1]d, "name": %q}], `, p.Rank, p.Device)
	return head + Trace(p.events...)[1:]
}

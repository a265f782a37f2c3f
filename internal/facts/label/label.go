// Package label holds the conventions for naming deployments, scenarios and instances.
package label

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	pNumber       = regexp.MustCompile(`^[Pp]0*(\d+)(?:$|[^\pL\pN])`)
	instanceInDir = regexp.MustCompile(`(?i)(?:^|[^a-z])instance[-_ ]?(\d{1,3})(?:$|[^a-z0-9])`)
	numbered      = regexp.MustCompile(`(?i)^(?:instance|inst|i)?[-_ ]?(\d{1,3})$`)
	instanceCount = regexp.MustCompile(`(?i)(multi|cross|single)[-_ ]instance`)
	rankInPath    = regexp.MustCompile(`(?i)(?:^|[^a-z])rank[-_]?(\d{1,6})(?:$|\D)`)
	stamp         = regexp.MustCompile(`(?:^|[-_])\d{8}[-_]\d{6}(?:$|([-_.]))`)
	// SGLang names its file after the backend, the month and day, the number of prompts, and their lengths or data set.
	sglangDate = regexp.MustCompile(`^((?:sglang|vllm|lmdeploy|trt|gserver|truss)[a-z-]*)_(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(_\d+_(?:\d+_\d+|[a-z]))`)
	repeat     = regexp.MustCompile(`(?i)^(?:run|trial|rep|repeat|repetition|attempt|round|iter|iteration)[-_= ]?\d{1,4}$`)
	worker     = regexp.MustCompile(`(?i)^(?:instance|rank|node)[-_= ]?\d{1,4}$`)
)

// Default is the name of a deployment or a scenario that nothing names.
const Default = "default"

// PNumber gives "P3" for names such as P3 and p3_fl, and "" for any other.
func PNumber(name string) string {
	if m := pNumber.FindStringSubmatch(name); m != nil {
		return "P" + m[1]
	}
	return ""
}

// Deployment is the label of rows that give none: the deepest folder with a
// P-number, else the file's folder.
func Deployment(file string) string {
	if path.Dir(file) == "." {
		return Default
	}
	folders := strings.Split(path.Dir(file), "/")
	for _, folder := range slices.Backward(folders) {
		if PNumber(folder) != "" {
			return folder
		}
	}
	return folders[len(folders)-1]
}

// Scenario is the label of rows that give none: the file's name, less its endings and date.
func Scenario(file string) string {
	name := strings.TrimSuffix(path.Base(file), ".gz")
	if ending := path.Ext(name); ending == ".json" || ending == ".jsonl" {
		name = strings.TrimSuffix(name, ending)
	}
	return cmp.Or(stamp.ReplaceAllString(name, "$1"), Default)
}

// HasStamp reports whether a file's name has a date and time.
func HasStamp(file string) bool { return stamp.MatchString(path.Base(file)) }

// IsStamp reports whether a name is only a date and time.
func IsStamp(name string) bool { return stamp.FindString(name) == name }

// WithoutSGLangDate takes the month and day out of the name that SGLang gives its file.
func WithoutSGLangDate(name string) string { return sglangDate.ReplaceAllString(name, "$1$2") }

// IsRepeat reports whether a name only numbers a repeat, as run2 does.
func IsRepeat(name string) bool { return repeat.MatchString(name) }

// IsWorker reports whether a name only numbers an instance, a rank or a node.
func IsWorker(name string) bool { return worker.MatchString(name) }

// Instance gives the N of the deepest instance<N> in a path, or "". Names such as multi_instance_4 are no instance.
func Instance(file string) string {
	for _, part := range slices.Backward(strings.Split(file, "/")) {
		if m := instanceInDir.FindStringSubmatch(part); m != nil && !instanceCount.MatchString(part) {
			return InstanceNumber(m[1])
		}
	}
	return ""
}

// InstanceNumber gives the number of an instance labelled 3 or instance03. A port or a host gives "".
func InstanceNumber(instance string) string {
	if m := numbered.FindStringSubmatch(instance); m != nil {
		return cmp.Or(strings.TrimLeft(m[1], "0"), "0")
	}
	return ""
}

// Rank gives the N of the last rank<N> in a path, or nil.
func Rank(file string) *int {
	all := rankInPath.FindAllStringSubmatch(file, -1)
	if all == nil {
		return nil
	}
	n, _ := strconv.Atoi(all[len(all)-1][1]) // at most six digits
	return &n
}

// Corrected mends a known mislabelling. The light client writes the resident
// layout even in the phase that works all four instances, so the path decides.
func Corrected(deployment, file string) string {
	if deployment == "LIGHT_tp2x4_one_active" && strings.Contains(file, "light_RVA_4active") {
		return "LIGHT_tp2x4_four_active"
	}
	return deployment
}

package plan

import (
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	variable     = regexp.MustCompile(`\$\{[A-Za-z_]\w*\}`)
	headerName   = regexp.MustCompile(`^[\w.-]+$`)
	gpuName      = regexp.MustCompile(`^(\d+|(GPU|MIG)-[\w/-]+)$`)
)

func readServer(top section) Server {
	const lastPort = 65535
	s := top.inner("server", "command", "ready", "env", "port", "headers", "version", "ready_timeout", "stop_timeout")
	s.require("command", "ready")
	server := Server{
		Command: s.text("command"), Version: s.text("version"), Ready: s.route("ready"), Headers: readHeaders(s),
		Port:         s.number("port", 0, 1, lastPort+1-top.plan.Instances),
		ReadyTimeout: s.duration("ready_timeout", 20*time.Minute), StopTimeout: s.duration("stop_timeout", 10*time.Second),
	}
	s.checkPlaceholders(s.value("command"), serverPlaceholders)
	for key, value := range s.pairs("env") {
		switch {
		case !variableName.MatchString(key.Value):
			s.fail(key, "%.60q cannot name a variable", key.Value)
		case key.Value == "CUDA_VISIBLE_DEVICES" && len(s.plan.GPUs) > 0:
			s.fail(key, "gpus_per_instance sets CUDA_VISIBLE_DEVICES; list the GPUs under gpus")
		}
		server.Env = append(server.Env, key.Value+"="+s.withVariables(value, key.Value))
		s.checkPlaceholders(value, serverPlaceholders)
	}
	s.plan.Secrets.AddEnvironment(server.Env)
	if server.Port == 0 && !server.mentions("{port}") {
		s.note(s.key("command"), "the command has no {port}, so the server cannot know where to listen")
	}
	return server
}

// withVariables gives a value with each ${NAME} replaced, so that a key need not be written in the plan.
func (p *parser) withVariables(node *yaml.Node, what string) string {
	return variable.ReplaceAllStringFunc(p.scalar(node, what), func(reference string) string {
		name := strings.Trim(reference, "${}")
		value, isSet := os.LookupEnv(name)
		if !isSet {
			p.fail(node, "the variable %s is not set", name)
		}
		return value
	})
}

func readHeaders(s section) http.Header {
	headers := http.Header{}
	for key, node := range s.pairs("headers") {
		value := strings.TrimSpace(s.withVariables(node, key.Value))
		if !headerName.MatchString(key.Value) || strings.ContainsFunc(value, unicode.IsControl) {
			s.fail(key, "the header %.60q has a character that HTTP does not allow", key.Value)
		}
		headers.Set(key.Value, value)
		s.plan.Secrets.Blank(key.Value, value) // for the secret that it learns
	}
	return headers
}

// readGPUs deals the GPUs out in order: those that the plan lists, else those that this process may use, else from 0 on.
func readGPUs(top section) (perInstance []string) {
	each := top.number("gpus_per_instance", 0, 1, 64)
	if each == 0 {
		if top.has("gpus") && !top.has("gpus_per_instance") {
			top.fail(top.key("gpus"), "gpus needs gpus_per_instance")
		}
		return nil
	}
	needed := each * top.plan.Instances
	gpus, source := availableGPUs(top, needed)
	if len(gpus) < needed {
		top.fail(top.key("gpus_per_instance"), "the instances need %d GPUs, but %s has %d", needed, source, len(gpus))
		return []string{""} // so that {gpus} is no second fault
	}
	for first := 0; first < needed; first += each {
		perInstance = append(perInstance, strings.Join(gpus[first:first+each], ","))
	}
	return perInstance
}

func availableGPUs(top section, needed int) (gpus []string, source string) {
	if list := top.value("gpus"); list != nil {
		if list.Kind != yaml.SequenceNode {
			top.fail(list, "gpus must be a list, such as [0, 1, 4, 5]")
		}
		for _, gpu := range list.Content {
			if !gpuName.MatchString(gpu.Value) {
				top.fail(gpu, "%.60q is no GPU's index or UUID", gpu.Value)
			}
			gpus = append(gpus, gpu.Value)
		}
		return gpus, "gpus"
	}
	if visible, isSet := os.LookupEnv("CUDA_VISIBLE_DEVICES"); isSet {
		// As for CUDA, the list ends at the first entry that names no GPU.
		for gpu := range strings.SplitSeq(visible, ",") {
			if !gpuName.MatchString(strings.TrimSpace(gpu)) {
				break
			}
			gpus = append(gpus, strings.TrimSpace(gpu))
		}
		return gpus, "CUDA_VISIBLE_DEVICES"
	}
	for index := range needed {
		gpus = append(gpus, strconv.Itoa(index))
	}
	return gpus, "the host"
}

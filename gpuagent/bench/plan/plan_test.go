package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"mime"
	"mime/multipart"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// head has three lines, so a scenario after it is on line 4.
const head = "server: {command: 'serve {port}', ready: /health}\ninstances: 2\nscenarios:\n"

const least = head + "  a: {path: /a, json: {}}\n"

func parse(t *testing.T, text string) *Plan {
	p, err := Parse("plan.yaml", []byte(text))
	require.NoError(t, err)
	return p
}

func inFolderWith(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, content := range files {
		require.NoError(t, os.WriteFile(name, []byte(content), 0o666))
	}
}

func shipped(t testing.TB) []string {
	paths, _ := filepath.Glob("../../../docs/plans/*.yaml")
	require.NotEmpty(t, paths)
	return paths
}

func TestTheShippedPlansAreSound(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3,4,5,6,7")
	for _, path := range shipped(t) {
		p, err := Read(path)
		require.NoError(t, err)
		assert.Empty(t, p.Notes)
		assert.NotContains(t, p.Text, "***", "nothing in %s is a secret", path)
		assert.NoError(t, exec.Command("sh", "-n", "-c", Values{"{port}": "1"}.FillCommand(p.Server.Command)).Run(), path)
	}
}

func TestTheManualsPlansAreSound(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3,4,5,6,7")
	for _, page := range []string{"../../../README.md", "../../../docs/bench.md"} {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		block := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(text)
		assert.Empty(t, parse(t, string(block[1])).Notes)
	}
}

func TestFaultsAreNamedByLine(t *testing.T) {
	inFolderWith(t, map[string]string{"blank.txt": "\n\n", "rows.jsonl": "\"a\"\n{\"text\": \"b\"}\n", "latin.txt": "caf\xe9"})
	t.Setenv("CUDA_VISIBLE_DEVICES", "0,1,2")
	withPrompts := head + "  a: {path: /a, json: {p: '{prompt}'}, prompts: %s}"
	for text, want := range map[string]string{
		"":                             "1: the plan is empty",
		"- a":                          "1: the plan must have keys",
		"instances: 2":                 `1: the plan needs "server"`,
		least + "repeats: a: b":        "5: this is not YAML",
		least + "---\nrepeats: 1":      "5: a second YAML document",
		least + "repeat: 1":            `5: the plan has no key "repeat"; its keys are`,
		least + "instances: 3":         `5: "instances" is given twice; the first is on line 2`,
		least + "requests: 0":          "5: requests must be a whole number from 1",
		least + "requests: 2.5":        "5: requests must be a whole number",
		least + "warmup:":              "5: warmup has no value",
		least + "gpus: [0]":            "5: gpus needs gpus_per_instance",
		least + "gpus_per_instance: 2": "5: the instances need 4 GPUs, but CUDA_VISIBLE_DEVICES has 3",

		least + "profile: {start: /a, stop: /b}":       "5: profiles are collected from {out}",
		strings.Replace(least, "{port}", "{prot}", 1):  "1: {prot} is no placeholder; did you mean {port}?",
		strings.Replace(least, "{port}", "{gpus}", 1):  "1: {gpus} needs gpus_per_instance",
		strings.Replace(least, "/health", "health", 1): "1: ready must be a path",
		head + "  {}":                                               "3: the plan needs a scenario",
		head + "  ../a: {command: x}":                               `4: "../a" cannot name a scenario`,
		head + "  p3: {command: x}":                                 `4: "p3" cannot name a scenario`,
		least + "  A: {command: x}":                                 `5: "A" differs from another scenario only in case`,
		head + "  a: {json: {}}":                                    `4: the scenario "a" needs a path or a command`,
		head + "  a: {path: /a}":                                    "needs json or multipart",
		head + "  a: {command: x, path: /a}":                        "4: a scenario with a command takes no path",
		head + "  a: {command: x, timeout: 30}":                     "4: timeout must be a time",
		head + "  a: {path: /a, json: '{}'}":                        "4: json must have keys and values",
		head + "  a: {path: /a, json: {n: .inf}}":                   "4: JSON cannot hold",
		head + "  a: {path: /a, json: {n: 0512}}":                   "4: JSON cannot hold",
		head + "  a: {path: /a, json: {p: {prompt}}}":               `4: write "{prompt}" in quotes`,
		head + "  a: {path: /a, json: {p: '{prompt}'}}":             "4: {prompt} needs prompts",
		head + "  a: {path: /a, json: {}, prompts: [x]}":            "4: the prompts are not used",
		head + "  a: {path: /a, json: {}, job: {poll: /a}}":         "4: poll needs {id}",
		head + "  a: {path: /a, multipart: {f: {file: no.png}}}":    "4: no.png: no such file",
		head + "  a: {path: /a, json: {}, headers: {K: '${NO}'}}":   "4: the variable NO is not set",
		head + "  a: {path: /a, json: {}, headers: {K: \"a\\nb\"}}": "4: the header",
		head + "  a: {path: /a, json: &a [*a]}":                     "4: with its aliases written out",
		fmt.Sprintf(withPrompts, "blank.txt"):                       "4: there are no prompts",
		fmt.Sprintf(withPrompts, "rows.jsonl"):                      "4: line 2 of rows.jsonl is neither",
		fmt.Sprintf(withPrompts, "latin.txt"):                       "4: latin.txt is not text in UTF-8",
		fmt.Sprintf(withPrompts, "."):                               "4: . is not a file",
		least + "#" + strings.Repeat(" ", maxSize):                  "1 MiB at most",
	} {
		_, err := Parse("plan.yaml", []byte(text))
		assert.ErrorContains(t, err, want)
	}
	_, err := Parse("plan.yaml", []byte(head+"  a: {path: a, json: {}}\nrequests: x"))
	assert.Regexp(t, `^plan.yaml:4: .*\nplan.yaml:5: .*$`, err.Error(), "all at once, in order")
}

func TestAliasesCannotMultiplyWithoutEnd(t *testing.T) {
	text := least + "x0: &x0 [a, a, a, a, a, a, a, a]\n"
	for i := 1; i < 20; i++ {
		text += fmt.Sprintf("x%d: &x%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*x%d, ", i-1), 8))
	}
	_, err := Parse("plan.yaml", []byte(text))
	assert.ErrorContains(t, err, "over 100000 values")
}

func TestGPUsAreDealtOutInOrder(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "4, 5,GPU-1f,7")
	assert.Equal(t, []string{"4,5", "GPU-1f,7"}, parse(t, least+"gpus_per_instance: 2").GPUs)
	assert.Equal(t, []string{"0", "0"}, parse(t, least+"gpus_per_instance: 1\ngpus: [0, 0]").GPUs)
	assert.Empty(t, parse(t, least).GPUs)
	os.Unsetenv("CUDA_VISIBLE_DEVICES")
	assert.Equal(t, []string{"0,1,2", "3,4,5"}, parse(t, least+"gpus_per_instance: 3").GPUs)
}

func TestAJSONBodyKeepsItsValues(t *testing.T) {
	p := parse(t, head+`
  a: {path: /a, json: &a {model: m, seed: 12345678901234567890123, scale: 1.0, size: 832x480, day: 2026-01-01, no: no, on: True, x: ~}}
  b: {path: /a, json: {<<: *a, seed: 2, text: "{unique} {prompt}", stream: true}, prompts: [x]}`)
	const shared = `"scale":1.0,"size":"832x480","day":"2026-01-01","no":"no","on":true,"x":null`
	assert.Equal(t, `{"model":"m","seed":12345678901234567890123,`+shared+`}`, string(p.Scenarios[0].JSON))
	assert.Equal(t, "m", p.Scenarios[1].Model)
	body, _ := p.Scenarios[1].Body("a \"{unique}\"\n", "7")
	assert.JSONEq(t, `{"model":"m","seed":2,"text":"7 a \"{unique}\"\n","stream":true,"stream_options":{"include_usage":true},`+shared+`}`, string(body))
}

func TestAMultipartBodyHasItsFilesAndPrompts(t *testing.T) {
	inFolderWith(t, map[string]string{"a.png": "{prompt}", "prompts.txt": "\xff\xfeo\x00\r\x00\n\x00\r\x00\n\x00k\x00"})
	s := parse(t, head+`  a: {path: /a, prompts: prompts.txt, multipart: {prompt: "{prompt}", n: [1, 2], image: {file: a.png}}}`).Scenarios[0]
	assert.Equal(t, []string{"o", "k"}, s.Prompts)
	body, contentType := s.Body(`"x"`, "")
	_, parameters, err := mime.ParseMediaType(contentType)
	require.NoError(t, err)
	form, err := multipart.NewReader(bytes.NewReader(body), parameters["boundary"]).ReadForm(1 << 20)
	require.NoError(t, err)
	assert.Equal(t, map[string][]string{"prompt": {`"x"`}, "n": {"1", "2"}}, form.Value)
	assert.Equal(t, "image/png", form.File["image"][0].Header.Get("Content-Type"))
	assert.EqualValues(t, len("{prompt}"), form.File["image"][0].Size)
}

func TestAValueStaysOneWordInACommand(t *testing.T) {
	const odd = "a b'c\"d$HOME`x`\\{port}"
	command := Values{"{out}": odd, "{port}": "1"}.FillCommand(`port=2; printf '%s\n' {out} "{out}" '"{out}"' \'{out} ${port} {port} {other}`)
	printed, err := exec.Command("sh", "-c", command).Output()
	require.NoError(t, err)
	assert.Equal(t, strings.Join([]string{odd, odd, `"` + odd + `"`, "'" + odd, "2", "1", "{other}\n"}, "\n"), string(printed))
}

func TestTheFingerprintFollowsWhatIsMeasured(t *testing.T) {
	same := parse(t, least).Fingerprint
	assert.Equal(t, same, parse(t, "# a comment\nrepeats: 9\nname: x\nrequests: 12\n"+head+"  a:\n    json: {}\n    path: '/a'\n    timeout: 1s").Fingerprint)
	for _, other := range []string{least + "requests: 3", least + "  b: {command: x}", head + "  a: {path: /a, json: {n: 1}}", strings.Replace(least, "serve ", "other ", 1)} {
		assert.NotEqual(t, same, parse(t, other).Fingerprint, other)
	}
}

func FuzzParse(f *testing.F) {
	for _, path := range shipped(f) {
		text, err := os.ReadFile(path)
		require.NoError(f, err)
		f.Add(text)
	}
	f.Add([]byte(least))
	f.Add([]byte(head + "  a: {path: /a, json: &a {<<: [*a], stream: true}}"))
	path := filepath.Join(f.TempDir(), "plan.yaml")
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := Parse(path, text)
		if err != nil {
			require.True(t, strings.HasPrefix(err.Error(), path+":"), err)
			return
		}
		require.NotEmpty(t, p.Server.Command)
		require.NotEmpty(t, p.Scenarios)
		for _, s := range p.Scenarios {
			require.True(t, filepath.IsLocal(s.Name))
			require.True(t, s.IsTool() || strings.HasPrefix(s.Path, "/"))
			body, _ := s.Body("\"\\", "1")
			require.True(t, s.JSON == nil || json.Valid(body), "%s", body)
		}
	})
}

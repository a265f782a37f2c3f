# Two llama.cpp servers on the CPU, with one thread each. It needs no GPU.
# It reads model.gguf from the current folder.
name: llama.cpp on the CPU
server:
  command: llama-server --model model.gguf --port {port} --threads 1 --parallel 1 --ctx-size 1024
  ready: /health
  version: llama-server --version
instances: 2
scenarios:
  chat:
    path: /v1/chat/completions
    json:
      messages: [{role: user, content: "{prompt}"}]
      max_tokens: 24
      ignore_eos: true      # every answer has the same length
      cache_prompt: false
      stream: true
    prompts:
      - Why is the sky blue?
      - Name three rivers.
      - What does a compiler do?
  completion:
    path: /v1/completions
    json: {prompt: Once upon a time, max_tokens: 8, ignore_eos: true, cache_prompt: false, stream: true}
requests: 3
repeats: 4

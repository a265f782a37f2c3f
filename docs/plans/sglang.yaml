# Four SGLang servers of two GPUs each. Written from SGLang's documentation and source, and not yet run.
name: SGLang, four instances
server:
  command: >-
    python3 -m sglang.launch_server --model-path Qwen/Qwen3-8B --host 127.0.0.1 --port {port}
    --tp-size 2 --disable-radix-cache
  env:
    SGLANG_TORCH_PROFILER_DIR: "{out}"
    SGLANG_PROFILE_WITH_STACK: "False"
  ready: /health
  version: python3 -m pip show sglang torch | grep -E '^(Name|Version):'
instances: 4
gpus_per_instance: 2
scenarios:
  short:
    path: /v1/chat/completions
    concurrency: 8
    json: &chat
      model: Qwen/Qwen3-8B
      messages: [{role: user, content: Explain how a suspension bridge carries its load.}]
      max_tokens: 64
      ignore_eos: true      # every answer has the same length
      stream: true
  long:
    path: /v1/chat/completions
    concurrency: 8
    json: {<<: *chat, max_tokens: 512}
requests: 80
profile: {start: /start_profile, stop: /stop_profile}
